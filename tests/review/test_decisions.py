import pytest

from tests.support.handbook_log import answered


@pytest.fixture
def path(log):
    return f"/api/decisions/{log(answered(corpus_version='v2', user='team/ann'))[0].id}"


def test_labels_add_up_and_say_where_they_came_from(client, path):
    client.post(f"{path}/label", json={"answerable": True, "note": "Checked."})
    client.post(f"{path}/label", json={"faithful": False})
    assert "answer" not in client.post(f"{path}/feedback", json={"helpful": False}).json()
    shown = client.get(path).json()
    labels = {label["source"]: label for label in shown["labels"]}
    assert labels["person"].items() >= {"answerable": True, "faithful": False, "queued": False}.items()
    assert (labels["person"]["note"], labels["feedback"]["helpful"]) == ("Checked.", False)
    assert (shown["audited"], shown["audit_chance"], shown["versions"]["corpus"]) == (True, 0.1, "v2")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{}", 422),
        (b'{"faithful": null}', 422),
        (b'{"faithful": "yes"}', 422),
        (b'{"faithful": 1}', 422),
        (b'{"faithful": true, "queued": true}', 422),
        (b"[true]", 422),
        (b"\xff{", 422),
        pytest.param(b'{"note": "%s"}' % (b"x" * 5000), 422, id="long note"),
        pytest.param(b" " * 100_000, 413, id="large"),
    ],
)
def test_a_bad_label_is_refused_whole(client, path, body, status):
    reply = client.post(f"{path}/label", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == status
    assert client.get(path).json()["labels"] == []


def test_json_under_a_type_that_any_page_may_send_is_refused(client, path):
    reply = client.post(f"{path}/label", content='{"faithful": true}', headers={"content-type": "text/plain"})
    assert reply.status_code == 415


def test_an_unknown_decision_takes_no_label(client):
    assert client.post("/api/decisions/nothing/label", json={"faithful": True}).status_code == 404


def test_records_are_deleted_by_id_and_by_user(client, log, path):
    one, kept = (f"/api/decisions/{record.id}" for record in log(answered(id="one"), answered(user="bob")))
    assert client.delete(one).json() == client.delete("/api/users/team%2Fann").json() == {"deleted": 1}
    assert [client.get(each).status_code for each in (one, kept)] == [404, 200]
    assert client.delete("/api/users/team%2Fann").json() == {"deleted": 0}
