"""The shipped checker, and the code that trains it."""

import random

import pytest
import torch
from safetensors.torch import load_file

from guard.core.settings import DEFAULT_CHECKER
from guard.scoring.checker.local import PRIOR
from guard.scoring.checker.network import pretrained
from guard.scoring.hub import ADAPTER, CHECKER, download
from guard.scoring.models import load_checker
from training import lessons, turns
from training.checker import loss_of
from training.forward import forward


@pytest.fixture(scope="module")
def network():
    network, tokenizer = pretrained(download(CHECKER))
    assert set(load_file(ADAPTER)) == set(network.adapter())
    network.load_state_dict(load_file(ADAPTER), strict=False)
    return network, tokenizer


@pytest.fixture(scope="module")
def answer():
    lesson = lessons.written(next(turns.sets()), load_checker(DEFAULT_CHECKER).vectors, random.Random(0))
    return max(lesson, key=lambda each: len(each.examples))


def test_the_export_gives_the_probabilities_of_training(network, answer):
    briefs = [example.brief for example in answer.examples]
    chain = [lessons.Example(brief, 0, "f", at - 1 if at else None) for at, brief in enumerate(briefs)]
    with torch.no_grad():
        trained = [logits for logits, *_ in forward(*network, [lessons.Answer(answer.question, chain)])]
    served = load_checker(DEFAULT_CHECKER).weigh(answer.question, briefs)
    expected = (torch.stack(trained) + torch.tensor(PRIOR)).softmax(1)[:, 1].tolist()
    assert [verdict.unsupported for verdict in served] == pytest.approx(expected, abs=0.08)


def test_a_lesson_teaches_the_adapter_and_nothing_else(network, answer):
    loss_of(*network, [answer]).backward()
    taught = {name for name, value in network[0].named_parameters() if value.grad is not None}
    assert taught == set(network[0].adapter())


def test_the_adapter_is_small():
    assert ADAPTER.stat().st_size < 10 * 10**6


def test_a_contrast_keeps_the_sentence_and_changes_its_question_or_its_passage():
    contrasts = (
        turns.Contrast("wrong_group", question="I am a cook. How much leave?"),
        turns.Contrast("wrong_number", old="14", new="12"),
    )
    exchange = turns.Exchange(
        (), "I am a deckhand. How much leave?", (turns.Line("f", "You get 14 days.", (), (0,), contrasts),)
    )
    each = turns.Set("Ferry", "ferry", ("Deckhands get 14 days of leave. Cooks get 9.",), (exchange,))
    asked, other = lessons.written(each, load_checker(DEFAULT_CHECKER).vectors, random.Random(0))
    (good, edited), (misapplied,) = asked.examples, other.examples
    assert (other.question, misapplied.brief.evidence) == (contrasts[0].question, good.brief.evidence)
    assert "12 days" in edited.brief.evidence[0]
    for faulty in (edited, misapplied):
        assert (faulty.brief.claim, faulty.label, faulty.twin) == (
            good.brief.claim,
            lessons.Label.UNSUPPORTED,
            good,
        )
