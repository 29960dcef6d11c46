"""Each test runs on SQLite, and on a real PostgreSQL where its server is installed."""

import pytest

from guard.core.decision import Decision, Reason
from guard.core.findings import Check, Citation, Claim, Faithfulness, Findings, Relevance, Span
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Message, Passage, Turn
from guard.store.database import connect, migrate


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/guard.db"
    return request.getfixturevalue("postgres").new_database()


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
