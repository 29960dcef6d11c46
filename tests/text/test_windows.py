import pytest

from guard.text.windows import WINDOW_CHARS, windows


@pytest.mark.parametrize("text", ["", "Short.", "word " * 200])
def test_a_short_passage_is_one_window(text):
    assert list(windows(text)) == [text]


@pytest.mark.parametrize(
    "form", ["Rule {} is about tools. ", "item{}", "規則{}は工具についてです。", "| {} |\n"]
)
def test_every_sentence_of_a_long_passage_is_whole_in_some_window(form):
    facts = [form.format(number) for number in range(1000, 1600)]
    cut = list(windows("".join(facts)))
    assert all(any(fact in window for window in cut) for fact in facts)
    assert max(map(len, cut)) <= WINDOW_CHARS
    assert sum(map(len, cut)) < 2 * sum(map(len, facts))


def test_a_script_with_a_token_a_character_gets_windows_that_fit_the_model():
    assert max(map(len, windows("規則" * 2000))) < 512
