import json
import shutil
import subprocess
import sys

import pytest

from guard.core.errors import ModelError
from guard.core.settings import DEFAULT_READER, DEFAULT_RERANKER, STOCK_NLI
from guard.scoring import hub, models, onnx_model
from guard.scoring.models import load_checker, load_reader, load_reranker
from guard.scoring.torch_model import TorchModel

CAKE = "If a cake is recalled, keep it sealed and send it to the central kitchen."
LEAVE = "Staff get 25 days of leave a year. Up to five unused days carry over until the end of March."
QUESTIONS = ["What do I do with a recalled cake?", "How much holiday do I get?", "Who won the cup?"]
CLAIMS = [
    *(
        (CAKE, claim)
        for claim in ("Throw it away.", "Send it to the central kitchen.", "The cake stays sealed.")
    ),
    *((CAKE, claim) for claim in ("The cake is chocolate.", "The kitchen pays for the courier.")),
    *((LEAVE, claim) for claim in ("Staff get 30 days.", "You get 25 days off.", "Leave is paid.")),
    *(
        (LEAVE, claim)
        for claim in ("Unused days are all lost.", "Five days carry over.", "Most take it in May.")
    ),
    (f"{LEAVE} {CAKE}", "Staff can take the cake home in March."),
]


def reference(model, pairs):
    import torch
    from sentence_transformers import CrossEncoder

    encoder = CrossEncoder(str(hub.download(model)), device="cpu", model_kwargs={"dtype": torch.float32})
    return encoder.predict(pairs, activation_fn=torch.nn.Identity(), convert_to_tensor=True)


def test_the_reranker_gives_the_logits_of_sentence_transformers():
    ours = [score for q in QUESTIONS for score in load_reranker(DEFAULT_RERANKER).score(q, [CAKE, LEAVE])]
    theirs = reference(DEFAULT_RERANKER, [(q, text) for q in QUESTIONS for text in (CAKE, LEAVE)])
    assert ours == pytest.approx(theirs.tolist(), abs=0.5)


def test_entailment_gives_the_probabilities_of_sentence_transformers():
    ours = [load_checker(STOCK_NLI).entails(*pair) for pair in CLAIMS]
    theirs = reference(STOCK_NLI, CLAIMS).softmax(1)[:, 0]
    assert ours == pytest.approx(theirs.flatten().tolist(), abs=0.03)


def test_the_order_of_the_labels_comes_from_the_model(tmp_path, monkeypatch):
    assert load_checker(STOCK_NLI).entails(CAKE, "Throw it away.") < 0.1
    folder = hub.exported(STOCK_NLI).folder
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).symlink_to(folder / name)
    facts = {"labels": ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"], "max_tokens": 512}
    (tmp_path / "model.json").write_text(json.dumps(facts))
    monkeypatch.setattr(onnx_model, "exported", lambda *_: hub.Export(tmp_path, "reversed"))
    assert load_checker("reversed").entails(CAKE, "Throw it away.") > 0.5


def test_a_model_of_the_wrong_kind_is_refused_by_its_setting():
    with pytest.raises(ModelError, match=r"faithfulness\.model.*NLI cross-encoder"):
        load_checker(DEFAULT_RERANKER)
    with pytest.raises(ModelError, match=r"gate\.model.*reranking cross-encoder"):
        load_reranker(STOCK_NLI)
    with pytest.raises(ModelError, match=r"gate\.reader_model.*question-answering"):
        load_reader(DEFAULT_RERANKER)


def test_overlong_empty_and_broken_text_is_scored():
    scores = load_reranker(DEFAULT_RERANKER).score("Recalled cake? \ud83d", [CAKE * 100, "", "\ude00"])
    assert scores[0] > max(scores[1:])


def test_an_exported_model_runs_without_torch_and_is_loaded_once():
    assert load_reranker(DEFAULT_RERANKER) is load_reranker(DEFAULT_RERANKER)
    script = (
        "import sys; from guard.scoring.models import load_reranker;"
        f"load_reranker({DEFAULT_RERANKER!r}).score('a', ['b']);"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_folder_scores_like_its_name_and_prints_nothing_among_the_results(tmp_path, monkeypatch, capfd):
    expected = load_reranker(DEFAULT_RERANKER).score(QUESTIONS[0], [CAKE])
    shutil.copytree(hub.download(DEFAULT_RERANKER), tmp_path / "mine")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    mine = load_reranker(str(tmp_path / "mine"))
    assert mine.score(QUESTIONS[0], [CAKE]) == expected
    assert mine.name.startswith("mine@")
    assert capfd.readouterr().out == ""


def test_a_cache_that_cannot_be_written_names_the_way_out(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(ModelError, match="XDG_CACHE_HOME"):
        hub.exported(DEFAULT_RERANKER)


def on_torch(kind, model, monkeypatch):
    """The GPU's code, on the CPU."""
    monkeypatch.setattr(models, "_open", lambda name, _: TorchModel(name, "cpu"))
    return kind(model, "cuda")


def test_the_gpu_path_agrees_with_onnx_under_another_name(monkeypatch):
    ours, texts = load_reranker(DEFAULT_RERANKER), [CAKE, f"[SEP] {LEAVE} \ud83d", CAKE * 100]
    theirs = on_torch(models._Reranker, DEFAULT_RERANKER, monkeypatch)
    assert theirs.score(QUESTIONS[0], texts) == pytest.approx(ours.score(QUESTIONS[0], texts), abs=0.5)
    assert ours.name != theirs.name == models.prepared_name(DEFAULT_RERANKER, "cuda")


def test_the_reader_gives_the_margins_of_the_full_model(monkeypatch):
    readers = load_reader(DEFAULT_READER), on_torch(models._Reader, DEFAULT_READER, monkeypatch)
    ours, theirs = ([each.margin(q, text) for q in QUESTIONS for text in (CAKE, LEAVE)] for each in readers)
    assert ours == pytest.approx(theirs, abs=0.5)
    assert ours[0] > 0 > ours[-1]
    assert readers[0].margin(QUESTIONS[0], "") < 0


def test_a_score_that_is_not_a_number_is_an_error(monkeypatch):
    monkeypatch.setattr(onnx_model.OnnxModel, "logits", lambda *_: [float("nan")])
    with pytest.raises(ModelError, match="not a number"):
        load_reranker(DEFAULT_RERANKER).score("A question that is in no cache?", [CAKE])


def test_a_command_leaves_numpy_no_threads_to_spin(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    code = (
        "import guard.cli.main, numpy, threadpoolctl;"
        "print(max((pool['num_threads'] for pool in threadpoolctl.threadpool_info()), default=1))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
