"""What the load, soak and replica runs share."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import psutil
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import Row, select

from guard.store.database import connect
from guard.store.schema import decisions, texts

CHAT = "/v1/chat/completions"
MODELS_OFF = {"gate": {"enabled": False}, "faithfulness": {"mode": "off"}}
ENFORCED = {"faithfulness": {"mode": "enforce"}}
MODELS_ON = {"defaults": {}, "faithfulness enforced": ENFORCED}


def request(question: str, passages: Sequence[str], number: int, stream: bool = False) -> dict:
    """As a RAG app would send it. `user` carries the number into the log, even if no reply comes."""
    prompt = "Context:\n" + "\n\n".join(passages) + f"\n\nQuestion: {question}"
    messages = [
        {"role": "system", "content": "Answer the question from the context."},
        {"role": "user", "content": prompt},
    ]
    return {"model": "m", "messages": messages, "stream": stream, "user": str(number)}


def logged(url: str) -> Sequence[Row]:
    engine = connect(url)
    query = select(decisions.c.id, decisions.c.reason, texts.c.user_id).outerjoin(texts)
    with engine.connect() as connection:
        rows = connection.execute(query).all()
    engine.dispose()
    return rows


def counters(page: str, name: str, label: str) -> Counter:
    found = Counter()
    for family in text_string_to_metric_families(page):
        for sample in family.samples:
            if sample.name == name and sample.value:
                found[sample.labels[label] or None] += int(sample.value)
    return found


def family(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def worker(pid: int) -> psutil.Process | None:
    for each in family(pid):
        with suppress(psutil.NoSuchProcess):
            if "--multiprocessing-fork" in each.cmdline():
                return each
    return None
