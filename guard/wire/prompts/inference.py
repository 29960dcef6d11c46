"""Infers a prompt's template from requests, by what stays and what varies. It knows no language."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import mean, median
from typing import NamedTuple

from guard.core.errors import InputError
from guard.core.settings import Prompts
from guard.core.template import parse_template
from guard.text.sentences import UNSPACED
from guard.wire.prompts.declared import read_declared
from guard.wire.prompts.layout import Layout

FEWEST, _FEWEST_UNLIKE, _MOST = 6, 4, 40
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\s+|.", re.S)
_MARK = r"[^\w\s.,!?;。，、！？'’-]"
_LINE_HEAD = re.compile(rf"^[^\n]{{0,40}}?\w[^\w\n]?{_MARK}+|^[^\n]{{3,200}}$", re.M)
_ENDS_MARKED = re.compile(rf"(?s).*(?:{_MARK}|\n)[ \t]*")
_STARTS_MARKED = re.compile(rf"[ \t]*(?:\n|{_MARK}|[^\W\d]\w*(?: \w+){{0,2}} ?{_MARK})")
# Fewer words than this may be shared by chance, as "What is the policy on" is.
_CHANCE_WORDS = 7
_PASSAGE_CHARS = 20


class Sample(NamedTuple):
    system: str
    asked: str


class Learnt(NamedTuple):
    template: str
    in_system: bool
    # What it makes of each request that it fits.
    readings: list[Layout]


def infer(samples: Sequence[Sample]) -> Learnt:
    """Raises InputError, with the reason, where the requests do not show a template."""
    if len(samples) < FEWEST:
        raise InputError(f"{len(samples)} requests are too few. Give a dozen, and at least {FEWEST}.")
    distinct = list(dict.fromkeys(samples))
    if len(distinct) < FEWEST:
        raise _too_alike(f"only {len(distinct)} of them differ")
    refusal = None
    for in_system in (True, False):
        group = _largest_group([each for each in distinct if each[not in_system].strip()], in_system)[:_MOST]
        if len({each[not in_system] for each in group}) < _FEWEST_UNLIKE:
            continue
        try:
            return _checked(_template(group, in_system), in_system, group, samples)
        except InputError as error:
            refusal = error
    raise refusal or _too_alike("their passages hardly change")


def _too_alike(how: str) -> InputError:
    return InputError(
        f"The requests are too alike to tell the template from what fills it: {how}. "
        "Give requests with different questions, on different subjects."
    )


def _largest_group(samples: list[Sample], in_system: bool) -> list[Sample]:
    """Traffic holds other calls too. Those of one template share a line, or the label that begins one."""
    heads = [set(_LINE_HEAD.findall(each[not in_system])) for each in samples]
    counts = Counter(head for each in heads for head in each)
    best = max(counts, key=lambda head: (counts[head], len(head)), default="")
    group = [sample for sample, own in zip(samples, heads, strict=True) if best in own]
    return group if len(group) >= max(FEWEST, len(samples) / 2) else samples


def _template(group: list[Sample], in_system: bool) -> str:
    texts = [each[not in_system].strip() for each in group]
    fixed = _fixed_texts(texts, _is_marked)
    if len(fixed) == 2 and not in_system:
        fixed = _fixed_texts(texts, _is_phrase)
    holes = _holes(texts, fixed)
    context = max(range(len(holes)), key=lambda index: median(map(len, holes[index])))
    if not "".join(fixed).strip():
        raise InputError("The requests share no fixed text, so they come from no one template.")
    others = [index for index in range(len(holes)) if index != context]
    if in_system:
        asked = [each.asked.strip() for each in group]
        question = next(
            (at for at in others if all(map(str.__contains__, asked, map(str.strip, holes[at])))), None
        )
    else:
        question = max(
            others, key=lambda at: (_likeness_to_questions(holes[at], fixed[at + 1]), at), default=None
        )
        if question is None:
            raise InputError(
                "Only one part of the requests varies. Either the passages are the same in all, and you need "
                "requests on different subjects, or no fixed text parts them from the question, and your "
                "prompt needs a label there."
            )
    if len(set(holes[context])) < _FEWEST_UNLIKE or not _has_passages(holes[context]):
        raise _too_alike("nothing as long as a passage changes from one to the next")
    if question is not None and len(set(holes[question])) < _FEWEST_UNLIKE:
        raise _too_alike("they ask the same few questions")
    names = [
        "context" if at == context else "question" if at == question else "other" for at in range(len(holes))
    ]
    fixed = _without_chance(fixed, holes, context)
    escaped = [text.replace("{", "{{").replace("}", "}}") for text in fixed]
    return "".join(f"{text}{{{name}}}" for text, name in zip(escaped, names, strict=False)) + escaped[-1]


def _fixed_texts(texts: list[str], counts: Callable[[str], bool]) -> list[str]:
    """What all begin with, what each has once and in the same order, and what all end with."""
    tokens = [_TOKEN.findall(text) for text in texts]
    first = _common_start(tokens)
    last = _common_start([each[len(first) :][::-1] for each in tokens])[::-1]
    prefix, suffix = "".join(first), "".join(last)
    middles = [text[len(prefix) : len(text) - len(suffix)] for text in texts]
    places: dict[str, list[int]] = {}
    for run in sorted(_common_runs(middles), key=len, reverse=True):
        found = [middle.find(run) for middle in middles]
        once = mean(middle.count(run.strip()) == 1 for middle in middles) >= 0.8
        if once and counts(run) and all(_in_order(run, found, *other) for other in places.items()):
            places[run] = found
    inner = sorted(places, key=places.__getitem__)
    return [prefix, *(run for run in inner if not _parts_passages(run, prefix, inner)), suffix]


def _common_start(tokens: list[list[str]]) -> list[str]:
    same = next((at for at, column in enumerate(zip(*tokens, strict=False)) if len(set(column)) > 1), None)
    return min(tokens, key=len)[:same]


def _common_runs(texts: list[str]) -> Iterator[str]:
    base = min(texts, key=len)
    edges = [0, *(token.end() for token in _TOKEN.finditer(base))]
    end = 0
    for start in range(len(edges)):
        reached = end = max(end, start)
        while end + 1 < len(edges) and all(base[edges[start] : edges[end + 1]] in text for text in texts):
            end += 1
        if end > reached:
            yield base[edges[start] : edges[end]]


def _is_marked(run: str) -> bool:
    """A label, a rule or a whole phrase, and not a word or two that any texts might share."""
    has_label = re.search(rf"{_MARK}|-{{3}}|\n\w[^\n]*\n", run) and len(run.strip()) > 1
    return bool(has_label or ("\n" in run and _words(run) >= _CHANCE_WORDS))


def _is_phrase(run: str) -> bool:
    """Words within a line, which must serve where a template has no marks at all."""
    return "\n" not in run and _words(run) >= 2


def _in_order(run: str, found: list[int], other: str, others: list[int]) -> bool:
    pairs = list(zip(found, others, strict=True))
    return all(a + len(run) <= b for a, b in pairs) or all(b + len(other) <= a for a, b in pairs)


def _parts_passages(run: str, prefix: str, runs: list[str]) -> bool:
    """As "[2]" does: it is a mark that stands earlier with another number."""
    mark = re.search(r"[^\s\d][^\n\d]*\d+\S?|\d+\S?", run.rpartition("\n")[2]) or re.search(
        r"\S[^\n\d]*\d+", run
    )
    earlier = "\n".join((prefix, *runs[: runs.index(run)]))
    return mark is not None and _unnumbered(mark[0]) in _unnumbered(earlier)


def _holes(texts: list[str], fixed: list[str]) -> list[list[str]]:
    """For each gap between two fixed texts, what stands there in each request."""
    rows = []
    for text in texts:
        rest, row = text[len(fixed[0]) : len(text) - len(fixed[-1])], []
        for run in fixed[1:-1]:
            hole, _, rest = rest.partition(run)
            row.append(hole)
        rows.append([*row, rest])
    return [list(column) for column in zip(*rows, strict=True)]


def _likeness_to_questions(values: list[str], following: str) -> tuple[bool, bool, float]:
    asks = mean((value + following[:1]).rstrip()[-1:] in tuple("?？؟") for value in values)
    # A date, an id or a name has fewer words.
    return asks > 0.3, median(_words(re.sub(r"\d", "", value)) for value in values) > 2, len(set(values))


def _has_passages(values: list[str]) -> bool:
    return (
        median(map(len, values)) >= _PASSAGE_CHARS
        and median(_words(re.sub(r"\d", "", v)) for v in values) > 3
    )


def _without_chance(fixed: list[str], holes: list[list[str]], context: int) -> list[str]:
    """Takes off each fixed text what belongs to the hole beside it, though every request has it."""
    fixed = list(fixed)
    for at in range(len(holes)):
        before, after = fixed[at], fixed[at + 1]
        kept = marked[0] if (marked := _ENDS_MARKED.match(before)) else ""
        fixed[at] = kept if marked and _words(before[len(kept) :]) < _CHANCE_WORDS else before
        mark = _STARTS_MARKED.search(after)
        start = mark.start() if mark else len(after)
        fixed[at + 1] = (
            after[start:]
            if (mark or at + 1 == len(holes)) and _words(after[:start]) < _CHANCE_WORDS
            else after
        )
    # The first passage's own head, and the last one's own end, are known by coming again between passages.
    inside = [_unnumbered(value) for value in holes[context]]

    def recurs(text: str) -> bool:
        return bool(text.strip()) and 2 * sum(
            _unnumbered(text).rstrip().lstrip(" ") in value for value in inside
        ) >= len(inside)

    head, tail = fixed[context].splitlines(keepends=True), fixed[context + 1].splitlines(keepends=True)
    while len(head) > 1 and recurs(head[-1]):
        head.pop()
    if head and (cut := re.fullmatch(r"(.*\S )(\S+ ?)", head[-1])) and recurs(f"\n{cut[2]}"):
        head[-1] = cut[1]
    while len(tail) > 1 and (recurs(tail[0]) or (not tail[0].strip() and len(tail) > 2 and recurs(tail[1]))):
        line = tail.pop(0)
        tail[0] = "\n" * bool(line.strip()) + tail[0]
    fixed[context], fixed[context + 1] = "".join(head), "".join(tail)
    return fixed


def _checked(template: str, in_system: bool, group: list[Sample], samples: Sequence[Sample]) -> Learnt:
    try:
        parse_template(template)
    except ValueError as error:
        raise InputError(f"What the requests share is no template: it {error}.") from None
    prompts = Prompts(template=template)
    read = {each: read_declared(each[not in_system], prompts, typed=not in_system) for each in samples}
    if mean(bool((layout := read[each]) and layout.passages) for each in group) < 0.7:
        raise InputError(
            "What the requests share does not tell their passages from the rest. Paste your template."
        )
    readings = [layout for each in samples if (layout := read[each])]
    asked = [each.asked.strip() for each in samples if read[each]]
    if in_system:
        readings = [
            Layout(layout.passages, question) for layout, question in zip(readings, asked, strict=True)
        ]
    return Learnt(template, in_system, readings)


def _words(text: str) -> int:
    return len(re.findall(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+", text))


def _unnumbered(text: str) -> str:
    return re.sub(r"\d+", "0", text)
