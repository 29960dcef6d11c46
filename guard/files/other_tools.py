"""The shapes in which DeepEval and promptfoo save their rows."""

import re
from typing import Any

from guard.files.columns import folded, keys_for

# DeepEval joins passages with a bare bar. Those of a Markdown table stand beside a space, a dash or a colon.
_BAR = re.compile(r"(?<=[^\s|:-])\|(?=[^\s|:-])")
_SOURCE = re.compile(r"^deepeval_source=.*?,deepeval_context=")


def without_envelope(document: Any) -> Any:
    """The rows of a saved run, which also holds the tests that it was made from."""
    match document:
        case {"results": {"results": list(rows)}} | {"testRunData": {"testCases": list(rows)}}:
            return rows
    return document


def flat(row: Any) -> Any:
    """promptfoo keeps a test's columns under `vars`, and a result's answer under `response`."""
    if isinstance(row, dict) and keys_for("question", row):
        return row
    match row:
        case {"vars": dict(columns), "response": {"output": answer}}:
            # A variable of that name is what the test expects.
            own = keys_for("answer", columns)
            return {key: cell for key, cell in columns.items() if key not in own} | {"answer": answer}
        case {"vars": dict(columns)}:
            return columns
    return row


def deepeval_passages(passages: Any, cell: Any, row: dict[str, Any]) -> Any:
    """`passages` is `cell` as any other file's would be read."""
    if not isinstance(passages, list) or "retrievalcontext" not in map(folded, row):
        return passages
    if isinstance(cell, str) and passages == [cell]:
        passages = _BAR.split(cell)
    return [_SOURCE.sub("", each) if isinstance(each, str) else each for each in passages]
