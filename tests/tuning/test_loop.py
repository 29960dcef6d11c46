from tests.support.process import serving
from tests.support.replies import GOOD, LEAVE
from tests.support.servers import eventually

FAIR = [
    f"How many days of paid leave do {who} get{when}?"
    for who in ("staff", "full-time staff", "employees", "I", "we", "full-time workers")
    for when in ("", " a year", " each year", " per year", " annually")
]
NEAR_MISSES = [f"{ask} paid leave?" for ask in ("Who approves", "Can I sell my", "Which form is for")]


def test_shadow_traffic_labels_and_tune_change_the_decisions_as_reported(tmp_path, upstream, tune):
    upstream.says(GOOD)
    settings = {"upstream": {"url": upstream.url}, "faithfulness": {"mode": "off"}, "audit": {"rate": 1}}
    with serving(tmp_path, mode="shadow", gate={"below": "abstain"}, **settings) as guard:

        def ask(question):
            body = {"messages": [{"role": "user", "content": question}], "guard": {"passages": [LEAVE]}}
            return guard.http.post(f"{guard.url}/v1/chat/completions", json=body | {"model": "m"}).headers

        before = {}
        for question in FAIR + NEAR_MISSES:
            url = f"{guard.admin}/api/decisions/{ask(question)['x-guard-id']}"
            eventually(lambda url=url: guard.http.get(url).is_success)
            before[question] = guard.http.get(url).json()["decision"]
            guard.http.post(f"{url}/label", json={"answerable": question in FAIR}).raise_for_status()

        report = tune("--max-false-abstention", 0.1, "--write")
        assert report["certified"]
        eventually(lambda: guard.metric("guard_policy_info", version=report["policy_version"]))
        guard.config.write_text(guard.config.read_text().replace("mode: shadow", "mode: enforce"))
        eventually(
            lambda: guard.metric("guard_policy_info", version=report["policy_version"], mode="enforce")
        )

        after = {question: ask(question)["x-guard-decision"] for question in before}
    flips = {flip["question"]: flip["to"] for flip in report["flips"]}
    assert flips
    assert after == before | flips
    assert list(after.values()).count("abstain") == report["tables"]["proposed"]["no_abstained"]
