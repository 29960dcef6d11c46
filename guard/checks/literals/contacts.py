"""Links, e-mail addresses and phone numbers."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote

import phonenumbers
from linkify_it import LinkifyIt

from guard.checks.literals.glue import is_placeholder
from guard.checks.literals.known import Known
from guard.core.findings import Literal

# The link finder's work grows faster than its text, so it is given one run of characters at a time.
_RUN = re.compile(
    r"(?:[^\s\"`|\[\]\\<>\u3000-\u9fff\uff00-\uffef]|<[\w-]{1,40}>(?=[./:])|(?<=[/=])<[\w-]{1,40}>){4,600}"
)
_MAY_LINK = re.compile(r"[:.](?:(?<=:)//|(?<=\w\.)(?i:[a-z]{2}))")
_TARGET = re.compile(r"\]\(<?(?!\w+:|#|www\.)([^\s()<>]{0,300}[/.][^\s()<>]{1,300})>?[ )]")
_LINK = re.compile(r"(?:\w+:)?(?://)?(?:[^/@]*@)?(?:www\.)?([^/:?#]*)(?::\d+)?([^?#]*)\??([^#]*)", re.I)
_ANY_LINK = re.compile(r"(?<![\w.-])(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:[/?][^\s\"'`<>|\]]*)?", re.I)
_ANY_PATH = re.compile(r"(?<![\w/:.])(?:\.{1,2}/|/|(?<=\]\())[\w{:][^\s\"'`|)\]?#]*")
_ANY_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w")
# Without a scheme, most endings are also those of files and modules: setup.py, README.md, socket.io.
_SURELY_A_HOST = re.compile(
    r"www\..*|[a-z\d.-]+\.(?:(?:com|org|gov|edu|(?:co|com|org|gov|ac)\.[a-z]{2})(?:/.*)?"
    r"|(?!(?:py|md|rs|sh|pl|so|cc|ps|tf)/)[a-z]+/.+)"
)
_RESERVED = re.compile(r"(?:^|\.)(?:example(?:\.[a-z]+)?|test|invalid|local|localhost|internal)$")
_STOCK_MAILBOXES = frozenset({"user", "name", "email", "me", "git", "test", "alice", "bob", "jane", "john"})
_DIGITS = re.compile(
    r"(?<![\w.,/$€£#-])(?:\+|\(\+?)?\d(?:(?:\) ?|[ \u00a0]\(|[-. /‑–\u00a0])?\d){6,16}(?![\w%]|[.,]\d)"
)
_PHONE_FORM = re.compile(
    r"\+.*|\(\+?\d{2,5}\).*|0\d{1,4}[ /-]\d[\d -]{5,}|0\d{9,10}|(?:1\W)?\d{3}(\W)\d{3}\1\d{4}|555-\d{4}"
)
_DATE = re.compile(r"\d\d?[ /-]\d\d?[ /-]\d{4}|\d{4}[-–]\d{4}")


class _Link(NamedTuple):
    host: str
    path: str
    query: frozenset[str]

    @classmethod
    def read(cls, text: str) -> "_Link":
        found = _LINK.match(unquote(text).casefold().rstrip(".,;:!?)*_'"))
        host, path, query = found.groups() if found else ("", "", "")
        path = re.sub(r"(?:/index)?\.(?:html?|md)$", "", path).rstrip("/")
        return cls(host, path, frozenset(filter(None, query.split("&"))))


class Contacts:
    def __init__(self, known: Known) -> None:
        self._known = known

    def missing(self, answer: str, in_code: Callable[[int], bool]) -> Iterator[Literal]:
        for start, end, is_address in _links(answer):
            text = answer[start:end]
            if is_address and not self._has_address(text, in_code(start)):
                yield Literal("email", text, start, end)
            elif not is_address and not self._has_link(text, in_code(start)):
                yield Literal("link", text, start, end)
        for target in _TARGET.finditer(answer):
            if not in_code(target.start()) and not self._has_relative(target[1]):
                yield Literal("link", target[1], *target.span(1))
        for digits in _DIGITS.finditer(answer):
            if not in_code(digits.start()) and _is_phone(digits[0]) and not self._has_phone(digits[0]):
                yield Literal("phone", digits[0], *digits.span())

    def _has_address(self, text: str, in_code: bool) -> bool:
        address = text.casefold().removeprefix("mailto:").partition("?")[0]
        mailbox, _, host = address.partition("@")
        if mailbox in _STOCK_MAILBOXES or is_placeholder(mailbox) or _is_stand_in(host, in_code):
            return True
        # In code, an address is an example unless it is at the documents' own domain.
        return (
            address in self._addresses or (in_code and host not in self._paths) or self._is_wrapped(address)
        )

    def _has_link(self, text: str, in_code: bool) -> bool:
        link = _Link.read(text)
        if "://" not in text and (in_code or not _SURELY_A_HOST.fullmatch(text)):
            return True
        paths = self._paths.get(link.host)
        if paths is None:
            stand_in = _is_stand_in(link.host, in_code or not link.path) or is_placeholder(link.path)
            return (
                stand_in
                or (in_code and not text.startswith("http"))
                or self._is_wrapped(link.host + link.path)
            )
        if in_code:
            # A request is put together from the documents' base and endpoint, and values of the user's.
            steps = (step for step in link.path.split("/") if re.fullmatch("[a-z_-]{3,}", step))
            generic = _RESERVED.search(link.host) and link.host.count(".") < 3
            if generic or all(step in self._known or is_placeholder(step) for step in steps):
                return True
        if link.path in paths:
            return all(pair in paths[link.path] or self._is_filled_in(pair) for pair in link.query)
        return not link.path or self._resolves(link.path, paths) or self._is_wrapped(link.host + link.path)

    def _resolves(self, path: str, bases: dict[str, set[str]]) -> bool:
        """Whether it is a relative link of the documents, or one of their templates filled in."""
        steps = path.split("/")
        for cut in range(1, min(len(steps), 12)):
            base = "/".join(steps[:cut])
            if "/".join(steps[cut:]) in self._relative and any(known.startswith(base) for known in bases):
                return True
        for template in (known.split("/") for known in (*bases, *(f"/{each}" for each in self._relative))):
            if len(template) == len(steps) and all(map(self._fits, steps, template)):
                return True
        return False

    def _fits(self, step: str, template: str) -> bool:
        if step == template or template.startswith(":") or is_placeholder(template) or is_placeholder(step):
            return True
        return (
            any(map(str.isdigit, template))
            and len(step) > 2
            and any(map(str.isdigit, step))
            and step in self._known
        )

    def _is_filled_in(self, pair: str) -> bool:
        name, _, value = pair.partition("=")
        return name in self._known and (not value or value in self._known or is_placeholder(value))

    def _has_relative(self, target: str) -> bool:
        path = _Link.read("host/" + target.lstrip("./")).path
        return is_placeholder(target) or path[1:] in self._squeezed

    def _is_wrapped(self, text: str) -> bool:
        """Whether the documents have it whole, though broken over lines or in a form that is not read."""
        at = self._squeezed.find(text)
        around = self._squeezed[max(0, at - 1) : at] + self._squeezed[at + len(text) : at + len(text) + 2]
        return at >= 0 and text not in self._known.text.casefold() and not re.search(r"/\w", around[1:])

    def _has_phone(self, text: str) -> bool:
        national = _national(text)
        if "1234567" in national or len(set(national)) < 3:
            return True
        return any(national in run or national.endswith(run) for run in self._numbers)

    @cached_property
    def _paths(self) -> dict[str, dict[str, set[str]]]:
        """For each host, its paths with their queries."""
        hosts: dict[str, dict[str, set[str]]] = {}
        for text in _ANY_LINK.findall(self._known.text.replace("/<", "/{").replace(">/", "}/")):
            # A bracket may close the link, or be a part of it.
            for link in map(_Link.read, (text, text.partition(")")[0])):
                hosts.setdefault(link.host, {}).setdefault(link.path, set()).update(link.query)
        return hosts

    @cached_property
    def _relative(self) -> set[str]:
        return {
            _Link.read("host/" + path.lstrip("./")).path[1:] for path in _ANY_PATH.findall(self._known.text)
        }

    @cached_property
    def _addresses(self) -> set[str]:
        text = self._known.text.casefold()
        for spelt, mark in (("at", "@"), ("dot", ".")):
            text = re.sub(rf" ?[\[(]{spelt}[\])] ?", mark, text)
        return {address.lstrip("_") for address in _ANY_ADDRESS.findall(text)}

    @cached_property
    def _squeezed(self) -> str:
        return "".join(line.strip() for line in unquote(self._known.text).casefold().splitlines())

    @cached_property
    def _numbers(self) -> set[str]:
        runs = re.findall(r"\d(?:[-\s./()‑–]{0,3}\d){6,}", self._known.text.replace("(0)", ""))
        return {digits for run in runs if len(digits := re.sub(r"\D", "", run).lstrip("0")) > 6}


def _links(text: str) -> Iterator[tuple[int, int, bool]]:
    finder = None
    for run in _RUN.finditer(text) if _MAY_LINK.search(text) else ():
        if not _MAY_LINK.search(run[0]) or re.match(r"[^/]*(?://)?[^/]*[<{$]", run[0]):
            continue
        finder = finder or LinkifyIt()
        for link in finder.match(run[0].replace("**", "  ").replace("<", "{").replace(">", "}")) or ():
            if link.schema != "//":
                end = link.index + len(link.raw.rstrip("*_"))
                yield run.start() + link.index, run.start() + end, link.schema == "mailto:"


def _is_stand_in(host: str, may_be_example: bool) -> bool:
    """An example domain stands in for the reader's own in code, and in prose it is offered as real."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        if _RESERVED.search(host) and may_be_example:
            return True
        return "." not in host or is_placeholder(host.replace("example", ""))


def _is_phone(text: str) -> bool:
    if not _PHONE_FORM.fullmatch(text) or _DATE.fullmatch(text):
        return False
    return not text.startswith("+") or phonenumbers.is_possible_number_string(text, "ZZ")


def _national(text: str) -> str:
    """The digits that stay the same from whatever country it is dialled."""
    if text.startswith("+"):
        return phonenumbers.national_significant_number(phonenumbers.parse(text)).lstrip("0")
    return re.sub(r"^1(?=\d{10}$)", "", re.sub(r"\D", "", text)).lstrip("0")
