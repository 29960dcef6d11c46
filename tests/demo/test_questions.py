from guard.demo.documents import chunked
from guard.demo.questions import OFF_TOPIC, derived_questions


def test_questions_come_from_headings_across_the_documents():
    chunks = list(chunked("a.md", "".join(f"# Rule number {n}\nText.\n" for n in range(8))))
    asked = [f"What should I know about Rule number {n}?" for n in (0, 2, 4, 6)]
    assert derived_questions(chunks) == [*asked, *OFF_TOPIC]


def test_a_heading_that_is_a_question_is_asked_once_as_it_stands():
    chunks = list(chunked("faq.md", "# 1. When do we open?\nAt six."))
    assert derived_questions(chunks) == ["When do we open?", *OFF_TOPIC]
