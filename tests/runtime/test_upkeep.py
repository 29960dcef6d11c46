import json

from guard.core.labels import Source
from guard.runtime.upkeep import upkeep
from guard.store.labels import read_labels
from tests.support.replies import GOOD, reply_to
from tests.support.servers import eventually


def test_the_audit_draws_answers_and_abstentions_and_the_judge_labels_them(start, upstream):
    def script(seen):
        asked = seen.json.get("response_format", {}).get("json_schema", {}).get("name")
        said = {"unsupported": ["25 days"]} if asked == "verdict" else {"enough": b"cup" not in seen.body}
        return reply_to(seen, json.dumps(said) if asked else GOOD)

    upstream.script = script
    guard = start(audit={"rate": 1}, corpus_version=7, judge={"base_url": upstream.url, "model": "j"})
    answered, gated, passed = map(
        guard.record, (guard.ask(), guard.ask("Who won the cup?"), guard.ask(guard={}))
    )
    assert [(each.audited, each.audit_chance) for each in (answered, gated, passed)] == [
        (1, 1),
        (1, 1),
        (0, 0),
    ]
    assert (answered.corpus_version, answered.findings.relevance.exact) == ("7", True)

    def verdicts():
        found = read_labels(guard.engine, [answered.id, gated.id]).values()
        said = [(label.answerable, label.faithful) for each in found if (label := each.get(Source.JUDGE))]
        return said == [(True, False), (False, None)]

    with upkeep(guard.settings):
        eventually(verdicts, 20)
