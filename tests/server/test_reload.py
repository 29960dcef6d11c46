import os
import signal
from concurrent.futures import ThreadPoolExecutor

from guard.core.settings import Settings
from guard.runtime.summary import warnings
from tests.conftest import Running
from tests.support.process import serving
from tests.support.replies import GOOD
from tests.support.servers import eventually


def test_every_worker_takes_a_new_policy_with_no_dropped_request_and_keeps_it_past_a_bad_file(
    upstream, tmp_path
):
    upstream.says(GOOD)
    given = {"upstream": {"url": upstream.url}, "faithfulness": {"mode": "off"}}
    with serving(tmp_path, server={"workers": 2}, **given) as guard, ThreadPoolExecutor(4) as pool:
        original = guard.config.read_text()

        def reason(_):
            reply = guard.http.post(
                f"{guard.url}/v1/chat/completions", json=Running.body(), headers={"connection": "close"}
            )
            assert reply.status_code == 200
            return reply.headers.get("x-guard-reason")

        def settles_on(expected, more, mode="enforce", **sections):
            guard.config.write_text(original + more)
            version = Settings(**given, **sections).policy.version

            def is_live():
                reasons = set(pool.map(reason, range(8)))
                only = guard.metric("guard_policy_info") == guard.metric(
                    "guard_policy_info", version=version, mode=mode
                )
                return only and reasons == {expected}

            eventually(is_live)

        settles_on(None, "")
        os.kill(guard.process.pid, signal.SIGHUP)
        settles_on("low_relevance", "gate: {min_score: 99}\n", gate={"min_score": 99})
        settles_on("low_relevance", "gate: {min_scor: [\n", gate={"min_score": 99})
        eventually(lambda: guard.metric("guard_faults_total", kind="settings_reload") == 2)
        assert set(pool.map(reason, range(8))) == {"low_relevance"}
        off = {"min_score": 99, "enabled": False}
        settles_on(None, "gate: {min_score: 99, enabled: false}\n", gate=off)
        settles_on("disabled", "mode: off\n", mode="off")
        assert set(upstream.requests[-1].json) == {"model", "messages"}


def test_a_threshold_tuned_on_another_scorer_brings_a_warning():
    assert "tuned on" in warnings(Settings(gate={"min_score": 1, "scorer": "another"}))[0]
    assert warnings(Settings(gate={"min_score": 1})) == []
