import itertools
import time

import pytest

from guard.core.decision import Decision
from guard.core.findings import Faithfulness, Findings
from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.core.settings import Settings
from guard.rates.report import read_rates
from guard.store.database import connect, migrate
from guard.store.labels import write_labels
from guard.store.records import write_records


class Log:
    def __init__(self, url):
        migrate(url)
        self.url, self.engine, self.policy = url, connect(url), Settings().policy
        self._clock = itertools.count(time.time() - 600, 0.001)

    def add(
        self,
        count,
        reason=None,
        *,
        risk=None,
        mode="enforce",
        audited=True,
        chance=1,
        age=0,
        declined=False,
        policy=None,
        **more,
    ):
        found = Findings(
            declined=declined, faithfulness=None if risk is None else Faithfulness((), risk, "nli")
        )
        more |= {"decision": Decision(reason), "findings": found, "audited": audited, "audit_chance": chance}
        records = [
            Record(policy or self.policy, mode, "openai", time=next(self._clock) - age, **more)
            for _ in range(count)
        ]
        write_records(self.engine, records, text=False)
        return [record.id for record in records]

    def label(self, ids, source=Source.PERSON, queued=True, **said):
        write_labels(self.engine, [Label(id, source, queued=queued, **said) for id in ids])

    def rates(self, **which):
        (rates,) = read_rates(self.engine, days=30, **which)
        return rates


@pytest.fixture
def log(request, tmp_path):
    on_server = getattr(request, "param", None) == "postgresql"
    log = Log(
        request.getfixturevalue("postgres").new_database() if on_server else f"sqlite:///{tmp_path}/g.db"
    )
    yield log
    log.engine.dispose()
