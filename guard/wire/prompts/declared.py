"""Reads a message by the template or the markers in the settings."""

import re
from functools import lru_cache

from guard.core.settings import Prompts
from guard.core.template import Template, parse_template
from guard.wire.prompts.layout import Layout, bare_question, without_cue
from guard.wire.prompts.passages import split_passages


def read_declared(text: str, prompts: Prompts, *, typed: bool) -> Layout | None:
    """`typed` is for a user message, where the question may stand beside the declared text."""
    if prompts.template:
        return _by_template(text, parse_template(prompts.template), typed)
    return _by_markers(text, prompts, typed) if prompts.context_start else None


@lru_cache(maxsize=256)
def _pattern(fixed: str, follows_hole: bool) -> re.Pattern[str]:
    """Spacing may differ from the pasted copy, but text that began a line or a paragraph must do so still."""
    words = r"\s++".join(map(re.escape, fixed.split()))
    breaks = fixed[: len(fixed) - len(fixed.lstrip())].count("\n") if follows_hole else 0
    return re.compile(("", r"^[ \t]*+", r"^[ \t\r]*+\n[ \t]*+")[min(breaks, 2)] + words, re.M)


def _by_template(text: str, template: Template, typed: bool) -> Layout | None:
    holes, context = template.holes, template.holes.index("context")
    question_first = "question" in holes[:context]
    typed_after = bool(holes[context + 1 :]) or (typed and not question_first)
    spans: list[tuple[int, int]] = []
    contested = False
    for index, fixed in enumerate(template.texts):
        at = spans[-1][1] if spans else 0
        if not fixed.strip():
            spans.append((len(text), len(text)) if spans else (0, 0))
            continue
        found = [each.span() for each in _pattern(fixed, bool(index)).finditer(text, at)]
        if not found:
            return None
        # A typed copy of the fixed text lies on the question's side of the real one.
        if index == context and index:
            contested = typed_after and len(found) > 1
            spans.append(found[0 if typed_after else -1])
        elif index == len(holes) and not (holes[-1] == "context" and typed_after):
            spans.append(found[-1])
        else:
            spans.append(found[0])
    filled = [text[spans[index][1] : spans[index + 1][0]] for index in range(len(holes))]
    outside = f"{text[: spans[0][0]]}\n{text[spans[-1][1] :]}".strip()
    question = filled[holes.index("question")].strip() if "question" in holes else ""
    instructions = "\n".join((*template.texts, "" if typed else outside)).strip()
    return Layout(
        () if contested else split_passages(filled[context]),
        question or (bare_question(outside) if typed else ""),
        instructions,
        () if typed else (instructions,),
    )


def _by_markers(text: str, prompts: Prompts, typed: bool) -> Layout | None:
    start, end, ask = prompts.context_start or "", prompts.context_end, prompts.question_start
    head, found, rest = text.partition(start)
    if not found:
        return None
    # With no label before or after it, the question may be on either side of the block.
    question_first = typed and (ask in head if ask else not end)
    if question_first:
        head, _, rest = text.rpartition(start)
    closer = end or (None if question_first else ask)
    body, closed, tail = rest.partition(closer) if closer else (without_cue(rest), "", "")
    if not typed:
        instructions = f"{head.strip()}\n{tail.strip() if end else ''}".strip()
        return Layout(split_passages(body), "", instructions, (instructions,))
    if question_first:
        lead, _, question = head.partition(ask) if ask else ("", "", head)
        return Layout(split_passages(body), question.strip(), f"{lead}\n{tail}")
    if closer and not closed:
        return None
    if ask:
        lead, _, question = (tail if end else closed + tail).partition(ask)
        return Layout(
            split_passages(body), without_cue(question or lead), f"{head}\n{lead if question else ''}"
        )
    if start != end and start in tail:
        return Layout(question=text.strip())
    return Layout(split_passages(body), bare_question(tail) or head.strip())
