"""Finds the literals of an answer that neither the evidence nor the user gave."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from guard.checks.literals import glue
from guard.checks.literals.contacts import Contacts
from guard.checks.literals.known import Known
from guard.checks.literals.programs import missing_in_program, own_names
from guard.checks.literals.settings import missing_in_settings
from guard.checks.literals.shell import has_flag, missing_in_shell, missing_variable
from guard.checks.literals.snippets import Snippet, Word, snippets
from guard.core.findings import Literal
from guard.text.lexicon import NEGATIONS
from guard.text.tokens import tokenise

MAX_MISSING = 50
# Lexers and look-ups cost more than their text, so only this much of an answer's code is read.
MAX_SNIPPETS = 200
MAX_SNIPPET_CHARS = 6000
MAX_CODE_CHARS = 30_000

_SYNTAXES = {
    "shell": "sh bash zsh fish shell console terminal shell-session powershell ps1 cmd env dotenv",
    "yaml": "yaml yml", "json": "json jsonc json5", "ini": "ini toml cfg conf properties",
    "python": "python py python3 pycon", "javascript": "javascript js jsx mjs node",
    "typescript": "typescript ts tsx", "go": "go golang", "java": "java", "kotlin": "kotlin kt",
    "rust": "rust rs", "ruby": "ruby rb", "csharp": "csharp cs c#", "php": "php", "swift": "swift",
}  # fmt: skip
_SYNTAX = {name: syntax for syntax, names in _SYNTAXES.items() for name in names.split()}
# For code that names no language, the first of these that fits.
_LOOKS = {
    "python": re.compile(r"(?:@|await |new )?[\w.]+\(|(?:import|from|def|class|with) \w|[\w.]+ ?= ?[\w.]+\("),
    "javascript": re.compile(r"(?:const|let|var|function) \w"),
    "json": re.compile(r'\{\s*"'),
    "shell": re.compile(r"\$ |[A-Z][A-Z\d_]+=|[\w./-]+ +[^\s=:]"),
    "yaml": re.compile(r"(?:- )?[a-z][\w.-]*:\s"),
    "ini": re.compile(r"\[[\w.\[\]-]+\]\s|[a-z][\w.-]* ?=(?!=)"),
}
_LONE_FLAG = re.compile(r"(--?[A-Za-z][\w-]*)(?:[ =].*)?")
_FLAG_IN_PROSE = re.compile(r"(?<![^\s(*\"'])(--[a-z][a-z\d-]+)")
_LONE_VARIABLE = re.compile(r"([A-Z][A-Z\d]*(?:_[A-Z\d]+)+)")
_LONE_CALL = re.compile(r"\.?(\w+)\([^()]*\)")


def missing_literals(answer: str, evidence: Sequence[str], typed: Sequence[str] = ()) -> tuple[Literal, ...]:
    """In the order of the answer. `typed` is the user's own words, in this message and earlier ones."""
    known, code = Known(evidence, typed), list(snippets(answer))
    starts = [snippet.start for snippet in code]

    def in_code(at: int) -> bool:
        index = bisect_right(starts, at)
        return index > 0 and at < code[index - 1].end

    flags = (
        Snippet(flag[1], flag.start(), None)
        for flag in _FLAG_IN_PROSE.finditer(answer)
        if not in_code(flag.start())
    )
    found = chain(Contacts(known).missing(answer, in_code), _in_code(chain(code, flags), known, answer))
    return tuple(sorted(set(islice(found, MAX_MISSING)), key=lambda literal: (literal.start, literal.end)))


def _in_code(code: Iterator[Snippet], known: Known, answer: str) -> Iterator[Literal]:
    room = MAX_CODE_CHARS
    for snippet in islice(code, MAX_SNIPPETS):
        if len(snippet.text) > min(room, MAX_SNIPPET_CHARS):
            lines = snippet.text[: min(room, MAX_SNIPPET_CHARS)].rpartition("\n")[0]
            snippet = snippet._replace(text=lines)
        room -= len(snippet.text)
        if snippet.language is not None:
            yield from _in_snippet(snippet, known, answer)
        elif not _is_denied(snippet, answer):
            # What a sentence repeats from a block is judged there, where its use can be seen.
            elsewhere = "\n".join(re.findall(r"```.*?```", answer[: 2 * MAX_CODE_CHARS], re.S))
            yield from (each for each in _in_sentence(snippet, known, answer) if each.text not in elsewhere)


def _is_denied(code: Snippet, answer: str) -> bool:
    """ "There is no `--force` option" claims none."""
    clause = re.split(r"[,;:.!?—\n]\s", answer[max(0, code.start - 60) : code.start])[-1]
    return any(token.word in NEGATIONS for token in tokenise(clause)[-6:])


def _in_sentence(code: Snippet, known: Known, answer: str) -> Iterator[Literal]:
    whole = Word(code.text, code.start)
    if flag := _LONE_FLAG.fullmatch(code.text):
        if not (has_flag(flag[1], known) or flag[1] == "--help" or _names_a_common_command(code, answer)):
            yield whole.part(flag).literal("flag")
    elif _LONE_VARIABLE.fullmatch(code.text):
        yield from missing_variable(whole, known, answer)
    else:
        if call := _LONE_CALL.fullmatch(code.text):
            usual = call[1] in glue.OBJECTS or call[1] in glue.METHODS or glue.is_placeholder(call[1])
            # With arguments, it is as often an example of the reader's own.
            if code.text.endswith("()") and not (usual or call[1] in known or call[1] in own_names(answer)):
                yield whole.part(call).literal("name")
        yield from _in_snippet(code, known, answer)


def _names_a_common_command(code: Snippet, answer: str) -> bool:
    """Whether the flag may be that of `docker` or `grep`, named in the same line."""
    before = answer[max(0, code.start - 200) : code.start].rpartition("\n")[2]
    line = before + answer[code.start : code.end + 200].partition("\n")[0]
    named = re.findall(r"`([a-z][\w-]*)|\b(docker|git|curl|pip|npm|kubectl|grep|ssh|pytest)\b", line.lower())
    return any((marked or plain) in glue.COMMANDS for marked, plain in named)


def _in_snippet(code: Snippet, known: Known, answer: str) -> Iterator[Literal]:
    if code.language:
        syntax = _SYNTAX.get(code.language)
    else:
        opening = re.sub(r"\A(?:\s*#.*)*\s*", "", code.text)
        syntax = next((name for name, looks in _LOOKS.items() if looks.match(opening)), None)
    if syntax == "shell":
        yield from missing_in_shell(code, known, answer)
    elif syntax in ("yaml", "json", "ini"):
        yield from missing_in_settings(code, syntax, known, answer)
    elif syntax:
        yield from missing_in_program(code, syntax, known, answer)
