"""What the evidence and the user have written, indexed to look literals up in."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

_NAME = re.compile(r"\w+(?:[-.]\w+)*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Word processors and PDFs turn two hyphens into a dash.
_FLAG = re.compile(r"(?<![\w-])(?:--?|[–—])(\[no-\])?(\w[\w-]*)")
_ESCAPE = re.compile(r"\\(?=[-_*.#@/\[\]()])")
_MARKED = re.compile(r"`([\w-]+)`")
_USED = re.compile(r"\b(\w+)(?:\(|\.[A-Za-z_]|::|->)")
_IMPORTED = re.compile(r"^(?:import (?=\w+$)|from (?=\w+ import ))(\w+)", re.M)
_PAIR = re.compile(r"(?<![\w-])(?=([\w-]+) ([a-z][\w-]*|-))")
_SETTING = re.compile(r"\w(?:: | ?= ?)\S")
_IN_CODE = re.compile(r"```.*?```|`[^`\n]+`|^(?: {4}|\t|\$ ).*?$", re.S | re.M)


def folded(name: str) -> str:
    """`max_size`, `maxSize` and `MAX-SIZE` are often one setting."""
    return name.replace("_", "").replace("-", "").casefold()


def parts(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


class Known:
    """Each index is built when a literal first needs it, and most answers have none."""

    def __init__(self, evidence: Sequence[str], typed: Sequence[str]) -> None:
        self._evidence, self._typed = evidence, typed

    @cached_property
    def documents(self) -> str:
        return _plain(self._evidence)

    @cached_property
    def text(self) -> str:
        return f"{self.documents}\n\n{_plain(self._typed)}"

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._names

    def composes(self, variable: str) -> bool:
        """Whether it is a prefix that the documents give and a name, or is made of the user's own words."""
        prefix, _, rest = variable.partition("_")
        if rest in self and re.search(rf"\b{prefix}_+(?![A-Z\d_])", self.text):
            return True
        return bool(rest) and "prefix" in self._documented and self._typed_names.issuperset(parts(variable))

    def has_flag(self, flag: str) -> bool:
        name = flag.lstrip("-")
        if name in self._flags:
            return True
        # A manual may list its options without their dashes.
        return len(name) > 1 and (name in self._marked or (len(parts(name)) > 1 and name in self))

    def documents_name(self, name: str) -> bool:
        return folded(name) in self._documented

    def shows_in_use(self, name: str) -> bool:
        """Whether the documents call it, or take a member of it."""
        return name in self._used

    def only_in_prose(self, key: str) -> bool:
        """Whether the documents show their settings as code, and have this word only in running text."""
        if not (key.isalpha() and key.islower() and self.documents_name(key) and _SETTING.search(self._code)):
            return False
        set_off = re.search(rf"[*\"'|.] ?{key}\b|\b{key} ?[:=*\"'|(]", self.text)
        return not set_off and key not in _names("\n".join(_IN_CODE.findall(self.text)))

    def shows_choice(self, flag: str) -> bool:
        """Whether the documents' code gives this flag a plain word as its value."""
        return re.search(rf"{re.escape(flag)}[ =][a-z]{{2,}}(?![^\s`])", self._code) is not None

    def marks_as_code(self, name: str) -> bool:
        return name in self._used or name in self._marked

    def words_after(self, program: str) -> set[str]:
        """What follows it in the documents' code: a subcommand, or "-" for a flag."""
        return self._pairs.get(program, set())

    @cached_property
    def _names(self) -> set[str]:
        return self._documented | self._typed_names

    @cached_property
    def _typed_names(self) -> set[str]:
        return _names(_plain(self._typed))

    @cached_property
    def _documented(self) -> set[str]:
        return _names(self.documents)

    @cached_property
    def _flags(self) -> set[str]:
        found = _FLAG.findall(self.text)
        return {name for _, name in found} | {f"no-{name}" for negated, name in found if negated}

    @cached_property
    def _marked(self) -> set[str]:
        return set(_MARKED.findall(self.documents))

    @cached_property
    def _used(self) -> set[str]:
        return {*_USED.findall(self.documents), *_IMPORTED.findall(self.documents)}

    @cached_property
    def _code(self) -> str:
        return "\n".join(_IN_CODE.findall(self.documents))

    @cached_property
    def _pairs(self) -> dict[str, set[str]]:
        pairs: dict[str, set[str]] = {}
        for first, second in _PAIR.findall(self._code):
            pairs.setdefault(first, set()).add(second)
        return pairs


def _plain(texts: Sequence[str]) -> str:
    # In a link, "&copy=1" is no entity.
    text = re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), "\n\n".join(texts))
    # A tool's record is JSON, with its line breaks escaped.
    text = _ESCAPE.sub("", text).replace("\\n", "\n").replace("\u00ad", "").replace("\u200b", "")
    return unicodedata.normalize("NFKC", text).replace("‐", "-")


def _names(text: str) -> set[str]:
    names: set[str] = set()
    for whole in set(_NAME.findall(text)):
        names.update(map(folded, (whole, *whole.split("."), *re.split("[-.]", whole))))
    return names
