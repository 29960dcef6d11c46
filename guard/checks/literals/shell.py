"""Flags, subcommands, variables and packages in shell commands."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise, takewhile

from guard.checks.literals import glue
from guard.checks.literals.known import Known
from guard.checks.literals.snippets import Snippet, Word
from guard.core.findings import Literal

# As shlex would cut it, but with offsets, and without giving up on an open quote.
_WORD = re.compile(
    r"""(?P<skip>\\\r?\n|(?<!\S)\#.*|<<-?[ ]?['"]?(?P<tag>\w+)(?s:.*?)(?:^\s*(?P=tag)$|\Z))
      | (?P<end>[\n;|&()`]|\$\()
      | (?:<[\w -]{1,40}>|"[^"]{0,2000}"|'[^']{0,2000}'|\$(?!\()|[^\s;|&()`$\\]|\\.)+""",
    re.VERBOSE | re.MULTILINE,
)
_FLAG = re.compile(r"\[?(--?[A-Za-z][\w-]*)")
_ASSIGNMENT = re.compile(r"(?:\$env:)?([A-Z][A-Z\d_]+)=")
_PACKAGE = re.compile(r"""["']?((?:@[\w-]+/)?[A-Za-z][\w./-]*?)(?:\[([\w,-]+)\])?(?:[@=<>~].*)?["']?""")
_INSTALLERS = frozenset(
    {
        "pip",
        "pip3",
        "pipx",
        "uv",
        "poetry",
        "conda",
        "npm",
        "pnpm",
        "yarn",
        "bun",
        "cargo",
        "gem",
        "go",
        "composer",
    }
)


def commands(code: Snippet) -> Iterator[list[Word]]:
    text = code.text
    if re.search(r"^[ \t]*\$ ", text, re.M):
        # In a transcript, the lines without a prompt are output.
        kept = re.compile(r"(?P<command>^[ \t]*\$ (?:.*\\\n)*.*)|.+", re.M)
        text = kept.sub(
            lambda line: line[0].replace("$", " ", 1) if line["command"] else " " * len(line[0]), text
        )
    words: list[Word] = []
    for match in _WORD.finditer(text + "\n"):
        if match["end"] or match[0] == "--":
            if words:
                yield words
            words = []
        elif not match["skip"]:
            words.append(Word(match[0], code.start + match.start()))


def missing_in_shell(code: Snippet, known: Known, answer: str) -> Iterator[Literal]:
    for words in commands(code):
        for word in words:
            if (assigned := _ASSIGNMENT.match(word.text)) and _is_setting(word, words):
                yield from missing_variable(word.part(assigned), known, answer)
        program, *rest = _unwrapped(words) or [Word("", 0)]
        name = program.text.rpartition("/")[2]
        if name in _INSTALLERS:
            yield from _packages(rest, known)
        if name in glue.COMMANDS:
            yield from _of_a_common_command(name, rest, known)
        elif name and _is_documented(name, rest, known):
            yield from _of_the_product(name, rest, known)


def missing_variable(name: Word, known: Known, answer: str) -> Iterator[Literal]:
    """To set a variable that the answer's own code never reads is to say that the product reads it."""
    if name.text in glue.VARIABLES or name.text in known or glue.is_placeholder(name.text):
        return
    if known.composes(name.text):
        return
    if not re.search(
        rf"""(?:\$\{{?|\$env:|%|(?:env|secrets)\.|[(\[]["']){name.text}\b(?!["']\] ?=[^=])""", answer
    ):
        yield name.literal("variable")


def _is_setting(word: Word, words: list[Word]) -> bool:
    """Whether it goes into an environment, rather than being a value that some command stores."""
    before = words[: words.index(word)] if len(words) < 200 else words
    return (
        not before
        or before[-1].text in ("export", "set", "env", "-e", "--env", "ENV")
        or "=" in before[-1].text
    )


def _unwrapped(words: list[Word]) -> list[Word]:
    for _ in range(4):
        first = [word.text for word in words[:2]]
        if first[1:] == ["-m"] and first[0].startswith("python"):
            words = words[2:]
        elif first[1:] in (["run"], ["exec"], ["pip"]) and first[0] in (
            "uv",
            "poetry",
            "pipx",
            "bundle",
            "pnpm",
        ):
            words = words[1 if first[1] == "pip" else 2 :]
        elif first and (first[0] in glue.WRAPPERS or "=" in first[0]):
            words = list(dropwhile(lambda word: re.match(r"[-\d]", word.text), words[1:]))
    return words


def _flags(words: list[Word]) -> list[Word]:
    return [word.part(flag) for word in words if (flag := _FLAG.match(word.text))]


def _is_documented(program: str, rest: list[Word], known: Known) -> bool:
    if glue.is_placeholder(program) or not re.fullmatch(r"\w[\w.-]*", program):
        return False
    return known.documents_name(program) or any(
        len(flag.text) > 2 and known.has_flag(flag.text) for flag in _flags(rest)
    )


def _of_the_product(program: str, rest: list[Word], known: Known) -> Iterator[Literal]:
    # What follows another program's name is that program's: `runner exec web ls -la`.
    own = [*rest[:1], *takewhile(lambda word: word.text not in glue.COMMANDS - {"test", "set"}, rest[1:])]
    for flag in _flags(own):
        asks = flag.text in ("--help", "-h") or (flag.text in ("--version", "-V", "-v") and len(rest) == 1)
        if not (asks or has_flag(flag.text, known)):
            yield flag.literal("flag")
    yield from _choices(own, known)
    if rest and known.words_after(program) - {"-"}:
        word = rest[0].text
        if re.fullmatch("[a-z][a-z-]+", word) and not (
            word in known or word == "help" or glue.is_placeholder(word)
        ):
            yield rest[0].literal("command")


def _choices(words: list[Word], known: Known) -> Iterator[Literal]:
    """A plain word after a flag, such as a format. The reader's own names are paths, quoted, or typed."""
    for word, following in pairwise([*words, Word("", 0)]):
        flag, joined, rest = word.text.partition("=")
        value = Word(rest, word.start + len(flag) + 1) if joined else following
        is_plain = flag.startswith("--") and re.fullmatch("[a-z]{2,}", value.text)
        if (
            is_plain
            and known.shows_choice(flag)
            and not (value.text in known or glue.is_placeholder(value.text))
        ):
            yield value.literal("flag")


def _of_a_common_command(program: str, rest: list[Word], known: Known) -> Iterator[Literal]:
    """Its flags need a source only where this very command is what the documents explain."""
    if not rest or known.documents.count("--") < 4 or known.documents.count(f"{program} ") < 3:
        return
    if ("-" if rest[0].text.startswith("-") else rest[0].text) in known.words_after(program):
        for flag in _flags(rest):
            usual = flag.text[2:] in glue.FLAGS or flag.text in ("--help", "--version")
            if flag.text.startswith("--") and not usual and not has_flag(flag.text, known):
                yield flag.literal("flag")


def has_flag(flag: str, known: Known) -> bool:
    if known.has_flag(flag) or glue.is_placeholder(flag):
        return True
    # -xvf is three flags, and -j4 is one with its value.
    letters = flag[1:].rstrip("0123456789")
    return flag[1] != "-" and all(known.has_flag(letter) for letter in letters)


def _packages(words: list[Word], known: Known) -> Iterator[Literal]:
    if not words or words[0].text not in ("install", "i", "add", "get", "require"):
        return
    for before, word in pairwise(words):
        takes_value = (
            before.text.startswith("-")
            and before.text[2:] not in glue.FLAGS
            and before.text not in ("-U", "-D", "-g", "-y", "-u")
        )
        package = _PACKAGE.fullmatch(word.text)
        if package and not takes_value and not re.search(r"\.(?:txt|whl|gz|tgz|zip)$", package[1]):
            if not has_package(package[1], known):
                yield word.part(package).literal("package")
            elif (
                package[2]
                and package[1] not in glue.PACKAGES
                and not all(x in known for x in package[2].split(","))
            ):
                yield word.part(package, 2).literal("package")


def has_package(name: str, known: Known) -> bool:
    if (
        name.lower() in glue.PACKAGES | glue.COMMANDS
        or name.startswith("@types/")
        or glue.is_placeholder(name)
    ):
        return True
    return all(step in known for step in name.lstrip("@").split("/") if step)
