from guard.core.roles import Act, Move
from guard.scoring.models import load_embedder
from training import roles, turns


def needs_model(monkeypatch, classify, text):
    embedder, read = load_embedder(), []
    views = embedder.views
    with monkeypatch.context() as patch:
        patch.setattr(embedder, "views", lambda text: read.append(text) or views(text))
        getattr(embedder, classify)(text)
    return bool(read)


def test_many_plain_questions_are_told_without_the_model(monkeypatch):
    held_out = (each for each in turns.sets() if each.held_out)
    asked = [each.exchanges[0].question for each in held_out if each.exchanges][:100]
    assert sum(not needs_model(monkeypatch, "moves", text) for text in asked) > 30


def test_the_model_reads_whatever_is_no_question_and_no_fact(monkeypatch):
    kinds = {"moves": ("messages", Move.QUESTION), "acts": ("sentences", Act.FACT)}
    for classify, (files, plain) in kinds.items():
        others = [text for text, label in roles.listed(files) if label != plain and roles.kept_out(text)]
        assert len(others) > 200
        assert [text for text in others if not needs_model(monkeypatch, classify, text)] == []
