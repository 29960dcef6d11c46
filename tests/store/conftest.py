"""Set TEST_POSTGRES_URL to a scratch database to run these tests on PostgreSQL too. They drop its tables."""

import os

import pytest

from guard.core.decision import Decision, Reason
from guard.core.findings import Check, Citation, Claim, Faithfulness, Findings, Relevance, Span
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Message, Passage, Turn
from guard.store.database import connect, migrate

POSTGRES = os.environ.get("TEST_POSTGRES_URL")


@pytest.fixture(params=["sqlite", "postgresql"] if POSTGRES else ["sqlite"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/guard.db"
    engine = connect(POSTGRES)
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE IF EXISTS labels, tallies, texts, decisions, guard_schema")
    engine.dispose()
    return POSTGRES


@pytest.fixture
def engine(url):
    migrate(url)
    engine = connect(url)
    yield engine
    engine.dispose()


@pytest.fixture
def make_record():
    def make(text="Keep the cake sealed."):
        return Record(
            Settings().policy,
            "enforce",
            "openai",
            profile="kitchen",
            user=text,
            model="small",
            turn=Turn(text, (Passage(text, text, 0.5), Passage("Other.")), (Message("user", text),)),
            draft=text,
            answer=text,
            findings=Findings(
                relevance=Relevance(6.2, "reranker", exact=False, scores=(6.2, None)),
                citation=Citation((text, text), (Span(0, 0, len(text)), None)),
                faithfulness=Faithfulness((Claim(text, 0, len(text), False, 0.95),), 0.95, "nli"),
                failed=(Check.GATE,),
            ),
            decision=Decision(Reason.UNFAITHFUL),
        )

    return make
