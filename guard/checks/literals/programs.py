"""Imports, methods and keyword arguments in source code.

Only what the code asks of the documented product is looked up. The product is whatever the documents
themselves call, or take members of; the rest is the answer's own.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from guard.checks.literals import glue
from guard.checks.literals.known import Known, parts
from guard.checks.literals.shell import has_package, missing_variable
from guard.checks.literals.snippets import Snippet, Word
from guard.core.findings import Literal

_TOKEN = re.compile(r"[A-Za-z_$][\w$]*|\d[\w.]*|[=!<>:+*/-]=+|=>|->|::|\?\.|\S")
_DOTS = (".", "?.", "::", "->")
_DEFINED = re.compile(r"\b(?:def|class|function|func|fn|fun|interface|struct|type|void)[ \t]+(\w+)")
_BOUND = re.compile(
    r"\b(\w+)[ \t]*(?::[ \t]*[\w\[\], .|]{1,60})?:?=(?![=>])[ \t]*(?:(?:await|new)[ \t]+)?([\w.]*)"
)
_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:import[ \t]+([\w.]+)|from[ \t]+(\w[\w.]*)[ \t]+import[ \t]+(\([^()]*\)|.*))", re.M
)
_SCRIPT_IMPORT = re.compile(
    r"""(?:\{([\w\s,]{1,300})\}[ =]*)?\b(?:from |require\(|import\(?) ?["']((?:@[\w-]+/)?\w[\w./-]*)["']"""
)
_IMPORTED = re.compile(r"(?<!as )\b(?!as\b|type\b)(\w+)")
_SETS_VARIABLE = re.compile(r"""(?:environ\[["']|process\.env\.)([A-Z][A-Z\d_]+)(?:["']\])? ?=(?!=)""")


@dataclass
class _Chain:
    """An expression such as `client.rows(3).first`, as far as it has been read."""

    of_product: bool = False
    name: str = ""


def missing_in_program(code: Snippet, language: str, known: Known, answer: str) -> Iterator[Literal]:
    bare = _without_text(code.text, language)
    whole = Word(code.text, code.start)
    if language == "python":
        yield from _python_imports(Word(bare, code.start), known)
    elif language in ("javascript", "typescript"):
        yield from _script_imports(whole, known)
    for assigned in _SETS_VARIABLE.finditer(code.text):
        yield from missing_variable(whole.part(assigned), known, answer)
    yield from _uses(Word(bare, code.start), known, own_names(answer))


def own_names(answer: str) -> set[str]:
    return set(_DEFINED.findall(answer))


def _without_text(code: str, language: str) -> str:
    """Comments become spaces and strings become zeros, so that offsets hold."""
    bare = "".join(
        re.sub(".", " " if kind in Comment else "0", text) if kind in Comment or kind in String else text
        for _, kind, text in get_lexer_by_name(language, startinline=True).get_tokens_unprocessed(code + "\n")
    )
    return bare[: len(code)]


def _python_imports(code: Word, known: Known) -> Iterator[Literal]:
    for line in _PYTHON_IMPORT.finditer(code.text):
        module = code.part(line, 1 if line[1] else 2)
        top, *inner = module.text.split(".")
        if top in glue.PACKAGES or glue.is_placeholder(top):
            continue
        if top not in known:
            # `from shop.models import Order` is the reader's own code, unless it borrows the product's name.
            if (line[1] and not inner) or (len(parts(top)) > 1 and known.shows_in_use(parts(top)[0])):
                yield module.literal("package")
        elif _is_library(top, known):
            if not all(name in known for name in inner):
                yield module.literal("package")
            elif line[3]:
                yield from _imported(code.part(line, 3), known)


def _is_library(module: str, known: Known) -> bool:
    """As against the module of the documents' sample app, which the reader's own stands in for."""
    return known.documents.casefold().count(module.casefold()) > 1 and not module.endswith(("app", "s"))


def _script_imports(code: Word, known: Known) -> Iterator[Literal]:
    for line in _SCRIPT_IMPORT.finditer(code.text):
        if line[2].partition("/")[0] in glue.PACKAGES:
            continue
        if not has_package(line[2], known):
            yield code.part(line, 2).literal("package")
        elif line[1] and known.documents_name(line[2].rpartition("/")[2]):
            yield from _imported(code.part(line), known)


def _imported(names: Word, known: Known) -> Iterator[Literal]:
    for name in _IMPORTED.finditer(names.text):
        if name[1] not in known and not glue.is_placeholder(name[1]):
            yield names.part(name).literal("name")


def _uses(code: Word, known: Known, own: set[str]) -> Iterator[Literal]:
    words = [code.part(token, 0) for token in _TOKEN.finditer(code.text)]
    texts = ["", *(word.text for word in words), "", ""]
    made = {name: _makes_product(source, known, own) for name, source in _BOUND.findall(code.text) if source}
    chain, calls = _Chain(), list[_Chain]()
    for word, before, after, value in zip(words, texts, texts[2:], texts[3:], strict=False):
        name = word.text
        if name in "([{":
            # An object among the arguments holds options of the same call.
            options = name == "{" and before in ("(", ",") and calls
            calls.append(calls[-1] if options else chain if name == "(" else _Chain(chain.of_product))
            chain = _Chain()
        elif name in ")]}":
            # What a call returns is as often a plain value, or another library's.
            chain = _Chain(
                name == ")" and bool(calls) and calls[-1].of_product and calls[-1].name[:1].isupper()
            )
            del calls[-1:]
        elif not name.isidentifier():
            chain = chain if name in _DOTS else _Chain()
        elif before in _DOTS:
            unknown = name not in known and name not in own and not glue.is_placeholder(name)
            if chain.of_product and after == "(" and unknown and name not in glue.METHODS:
                yield word.literal("name")
            documented = (
                known.shows_in_use(name) and name not in glue.METHODS and chain.name not in glue.OBJECTS
            )
            chain = _Chain(not unknown and name not in own and (chain.of_product or documented), name)
        else:
            is_option = after == "=" or (after == ":" and value in ("true", "false"))
            called = calls[-1] if calls and before in ("(", ",", "{") else _Chain()
            if (
                is_option
                and called.of_product
                and called.name
                and _is_invented_option(name, value, known, code.text)
            ):
                yield word.literal("argument")
            chain = _Chain(made.get(name) or _is_product(name, known, own), name)


def _is_product(name: str, known: Known, own: set[str]) -> bool:
    used = known.shows_in_use(name) or (name[0].isupper() and known.marks_as_code(name))
    return used and name not in glue.OBJECTS and name not in own


def _makes_product(source: str, known: Known, own: set[str]) -> bool:
    first, last = source.partition(".")[0], source.rpartition(".")[2]
    return bool(first) and last[:1].isupper() and last in known and _is_product(first, known, own)


def _is_invented_option(name: str, value: str, known: Known, code: str) -> bool:
    """A name that the code uses elsewhere too is a field of the reader's, passed through."""
    if name in known or name == value or glue.is_placeholder(name) or "__" in name:
        return False
    return not re.search(rf"(?:\.{name}\b|^[ \t]*{name}(?: =|:)|\b{name}[,)])", code, re.M)
