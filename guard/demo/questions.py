"""What the demo asks when the user gives no question."""

import json
import re
from collections.abc import Sequence

from guard.demo.documents import HANDBOOK, Chunk

OFF_TOPIC = ("Who won the 2018 World Cup?", "How far is the Moon from the Earth?")


def handbook_questions() -> list[str]:
    return list(json.loads((HANDBOOK / "questions.json").read_text(encoding="utf-8")))


def derived_questions(chunks: Sequence[Chunk], count: int = 4) -> list[str]:
    """Questions about headings from across the documents, then some that they are unlikely to cover."""
    headings = list(dict.fromkeys(re.sub(r"^[\d.)]+\s+", "", chunk.heading) for chunk in chunks))
    # One word ("Overview") seldom names a subject, and a long heading is seldom a noun phrase.
    telling = [heading for heading in headings if 2 <= len(heading.split()) <= 5 or heading.endswith("?")]
    pool = telling if len(telling) >= count else headings
    picked = dict.fromkeys(pool[len(pool) * at // count] for at in range(count))
    asked = [
        topic if topic.endswith("?") else f"What should I know about {topic.rstrip(':.')}?"
        for topic in picked
    ]
    return [*asked, *OFF_TOPIC]
