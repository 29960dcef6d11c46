import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError

from guard.core.settings import Settings
from guard.review.admin import create_admin
from guard.review.sessions import COOKIE
from guard.store.accesses import read_accesses
from tests.support.handbook_log import answered
from tests.support.pages import on_both

ROLES = {"vi": "viewer", "Ann@Example.com": "admin", "group:Support": "labeller", "group:ops": "admin"}


def allowed(client, **options):
    replies = {
        "read": client.get("/api/decisions/a", **options),
        "list": client.get("/search", **options),
        "queue": client.get("/queue", **options),
        "label": client.post("/api/decisions/a/label", json={"faithful": True}, **options),
        "form": client.post("/decisions/a", data={"faithful": "yes"}, **options),
        "feedback": client.post("/api/decisions/a/feedback", json={"helpful": True}, **options),
        "accesses": client.get("/access", **options),
        "forget": client.delete("/api/users/nobody", **options),
        "delete": client.delete("/api/decisions/a", **options),
    }
    assert {reply.status_code for reply in replies.values()} <= {200, 401, 403}
    return " ".join(name for name, reply in replies.items() if reply.is_success)


READS, LABELS = "read list", "read list queue label form feedback"
ALL = f"{LABELS} accesses forget delete"


@pytest.mark.parametrize(
    ("name", "groups", "default", "may"),
    [
        ("vi", "ops", "labeller", READS),
        ("ann@example.com", "", None, ALL),
        ("bo", "", "labeller", LABELS),
        ("bo", "admin", "viewer", READS),
        ("bo", "sales, support", None, LABELS),
        ("bo", "support,ops", None, ALL),
        ("group:ops", "", None, ""),
        ("", "ops", "admin", ""),
    ],
)
def test_a_role_allows_what_it_says_and_no_more(through_proxy, log, name, groups, default, may):
    log(answered(id="a"))
    client = through_proxy(name, roles=ROLES, groups_header="X-Groups", default_role=default)
    assert allowed(client, headers={"x-groups": groups}) == may


@pytest.mark.parametrize(
    ("peer", "token", "may"),
    [
        ("10.0.1.7", None, ""),
        ("127.0.0.1", None, ""),
        ("10.0.1.7", "sesame", ""),
        ("::ffff:10.0.0.7", None, ALL),
    ],
)
def test_the_header_is_believed_only_from_a_trusted_proxy(through_proxy, log, peer, token, may):
    log(answered(id="a"))
    client = through_proxy("ann@example.com", peer, roles=ROLES, token=token)
    assert allowed(client, headers={"x-forwarded-for": "10.0.0.7"}) == may


def test_a_name_that_the_proxy_added_to_is_refused(through_proxy):
    assert through_proxy("").get("/", headers=[("x-user", "ann"), ("x-user", "bo")]).status_code == 400


@pytest.mark.parametrize("token", [None, "sesame"])
def test_an_apps_token_can_only_send_feedback(engine, log, token):
    log(answered(id="a"))
    app = create_admin(Settings(admin={"token": token, "feedback_token": "thumbs"}), engine, lambda: True)
    client = TestClient(app, "http://127.0.0.1")
    assert allowed(client, headers={"authorization": "Bearer thumbs"}) == "feedback"
    assert client.post("/sign-in", data={"token": "thumbs"}).status_code == 401
    with pytest.raises(ValidationError, match="differs"):
        Settings(admin={"token": "same", "feedback_token": "same"})


def test_signing_out_ends_that_sign_in_and_any_copy_of_it(engine):
    app = create_admin(Settings(admin={"token": "sesame"}), engine, lambda: True)
    ann, bo = TestClient(app), TestClient(app)
    for person in (ann, bo):
        person.post("/sign-in", data={"token": "sesame"})
    copy = {"cookie": f"{COOKIE}={ann.cookies[COOKIE]}"}
    assert ann.post("/sign-out").status_code == 401
    assert (ann.get("/", headers=copy).status_code, bo.get("/").status_code) == (401, 200)


@on_both
def test_reads_and_deletes_are_logged_without_the_users_text(through_proxy, engine, log):
    log(answered(id="a"), answered(id="b", user="cy@example.com"))
    ann, zoe = (through_proxy(name, roles=ROLES) for name in ("ann@example.com", "Zoë"))
    zoe.get("/search?q=cy@example.com")
    zoe.get("/decisions/a")
    ann.delete("/api/decisions/a")
    ann.delete("/api/users/cy@example.com")
    noted = list(read_accesses(engine, "", None, 10).values())[::-1]
    assert [(one.person, one.action, one.target[:7], one.address) for one in noted] == [
        ("Zoë", "list", "search", "10.0.0.7"),
        ("Zoë", "read", "a", "10.0.0.7"),
        ("ann@example.com", "delete", "a", "10.0.0.7"),
        ("ann@example.com", "delete user", "sha256:", "10.0.0.7"),
    ]
    page = ann.get("/access?target=a").text
    assert "Zoë" in page and "sha256:" not in page
