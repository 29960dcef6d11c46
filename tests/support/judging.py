"""A scripted model that is also a judge."""

import json

from tests.support.replies import GOOD, reply_to

INVENTED = "You also get a company car."
FAULTY = f"{GOOD} {INVENTED}"


def material(seen):
    """What a request gives a judge to examine. None if it is not a request to a judge."""
    if seen.method != "POST":
        return None
    said = seen.json.get("messages") or seen.json.get("input")
    text = said if isinstance(said, str) else said[-1]["content"]
    return json.loads(text) if text.startswith('{"passages"') else None


def verdict(seen):
    return json.dumps({"unsupported": ["company car"] * ("company car" in material(seen)["answer"])})


def answers_and_judges(upstream, *drafts, judge=lambda seen: reply_to(seen, verdict(seen))):
    """One draft for each call in turn; the last repeats."""
    upstream.says(*drafts)
    answer = upstream.script
    upstream.script = lambda seen: judge(seen) if material(seen) else answer(seen)


def judged(upstream):
    return [seen for seen in upstream.requests if material(seen)]
