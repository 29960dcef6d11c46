import asyncio

import httpx
from fastapi import BackgroundTasks, FastAPI

from guard import Guard, GuardMiddleware
from guard.store.database import connect
from guard.store.records import read_record
from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION
from tests.support.servers import Served


def test_the_middleware_guards_an_app_in_its_own_process(tmp_path):
    app, ran, url = FastAPI(), [], f"sqlite:///{tmp_path}/log.db"

    @app.post("/ask")
    def answer(body: dict, tasks: BackgroundTasks):
        tasks.add_task(ran.append, body["question"])
        return {"answer": ANSWER, "sources": [{"text": LEAVE}]}

    app.get("/health")(lambda: "up")
    app.add_middleware(
        GuardMiddleware, app={"routes": ["/ask"]}, store={"url": url}, faithfulness={"mode": "off"}
    )
    served = Served(app, lifespan="on")
    with httpx.Client(base_url=served.url, trust_env=False) as http:
        good, gated = (http.post("/ask", json={"question": q}) for q in (QUESTION, "Who won the cup?"))
        assert http.get("/health").json() == "up"
    served.stop()
    assert (good.json()["answer"], gated.json()) == (ANSWER, {"answer": PHRASE, "sources": []})
    assert ran == [QUESTION, "Who won the cup?"]
    assert read_record(connect(url), gated.headers["x-guard-id"]).decision.reason == "low_relevance"


def test_check_gives_the_same_decision_sync_and_async():
    with Guard(faithfulness={"mode": "off"}) as guard:
        decision = guard.check(QUESTION, [LEAVE], ANSWER, id=1)
        assert decision == asyncio.run(guard.acheck(QUESTION, [LEAVE], ANSWER, id=1))
        assert (decision["decision"], guard.check("Who won?", [LEAVE])["reason"]) == (
            "answer",
            "low_relevance",
        )


def test_an_answer_may_rest_on_facts_that_were_not_retrieved():
    with Guard(gate={"enabled": False}, faithfulness={"mode": "off"}) as guard:
        asked = ("When do you open?", [LEAVE], "The shop opens at 7.")
        assert guard.check(*asked)["decision"] == "abstain"
        assert guard.check(*asked, facts=["The shop opens at 7 every day."])["decision"] == "answer"
