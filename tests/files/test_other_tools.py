"""Files in the shapes that other tools save."""

import json

import pytest

from guard.files.rows import read_rows

ASKED, SAID, RIGHT, PASSAGES = "Days?", "25.", "25 days.", ["Staff get 25 days.", "Leave expires."]
DEEPEVAL = {"input": ASKED, "actual_output": SAID, "expected_output": RIGHT, "retrieval_context": PASSAGES}
TEST_CASE = {"input": ASKED, "actualOutput": SAID, "expectedOutput": RIGHT, "retrievalContext": PASSAGES}
AZURE = {"query": ASKED, "response": SAID, "ground_truth": RIGHT, "context": PASSAGES}
VARS = {"query": ASKED, "context": PASSAGES, "reference": RIGHT}
RESULT = {"vars": VARS | {"answer": "expected"}, "response": {"output": SAID}, "success": True}
PLURAL = {"Questions": ASKED, "Answers": SAID, "References": RIGHT, "Contexts": PASSAGES}


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.json", **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return list(read_rows(tmp_path / name, **options))

    return read


def told(rows):
    return [(row.question, row.answer, row.reference, list(row.contexts)) for row in rows]


@pytest.mark.parametrize(
    "document",
    [
        *([DEEPEVAL | {"context": context}] for context in (None, [], "", ["The ideal passage."])),
        [DEEPEVAL | {"retrieval_context": None, "context": PASSAGES}],
        DEEPEVAL | {"retrieval_context": "deepeval_source=hr.md,deepeval_context=" + "|".join(PASSAGES)},
        {"testCases": [TEST_CASE], "conversationalTestCases": []},
        {"testRunData": {"testCases": [TEST_CASE]}},
        AZURE,
        {"rows": [{f"inputs.{name}": cell for name, cell in AZURE.items()}], "metrics": {}},
        {"rows": [{f"inputs.{name}": cell for name, cell in VARS.items()} | {"outputs.response": SAID}]},
        RESULT,
        {"results": {"version": 3, "results": [RESULT]}, "config": {"tests": [{"vars": VARS}]}},
        [PLURAL],
        {name: [cell] for name, cell in PLURAL.items()},
        {"questions": [AZURE]},
    ],
)
def test_each_tools_json_gives_the_same_row(read, document):
    assert told(read(document)) == [(ASKED, SAID, RIGHT, PASSAGES)]


def test_deepevals_csv_keeps_its_passages_apart_and_a_table_whole(read):
    table = "| Grade | Days |\n|---|:--|\n| A | 25 |"
    lines = [
        "input,actual_output,expected_output,retrieval_context,context",
        f"{ASKED},{SAID},{RIGHT},{'|'.join(PASSAGES)},",
        f'{ASKED},{SAID},{RIGHT},"{table}",',
    ]
    assert [list(row.contexts) for row in read("\n".join(lines), "set.csv")] == [PASSAGES, [table]]


def test_a_retrieval_that_found_nothing_does_not_borrow_the_ideal_passages(read):
    assert read([DEEPEVAL | {"retrieval_context": [], "context": PASSAGES}])[0].contexts == ()


def test_promptfoos_tests_are_read_from_its_configuration(read):
    good, bad = read(
        "prompts: ['{{query}}']\ntests:\n"
        "  - vars: {query: 'Days?', context: 25 days., 7: x}\n    assert: [{type: contains, value: '25'}]\n"
        "  - vars: {query: 'Days?', context: 'file://docs/leave.md'}\n",
        "promptfooconfig.yaml",
    )
    assert told([good]) == [("Days?", None, None, ["25 days."])]
    assert 'row 2: "context" names a file' in bad.message


def test_a_name_that_may_mean_something_else_gives_way(read):
    row = {"question": ASKED, "query": "leave days", "context": "c", "answers": {"text": ["25"]}}
    assert told(read([row])) == [(ASKED, None, None, ["c"])]


def test_a_title_that_could_be_a_header_is_still_a_title(read):
    rows = read(f"Questions,\nquestion,reference\n{ASKED},{RIGHT}", "set.csv", needs_contexts=False)
    assert told(rows) == [(ASKED, None, RIGHT, [])]
