import random

import pytest
from tokenizers import Tokenizer

from guard.scoring.hub import CHECKER, EMBEDDER, Kind, exported
from guard.scoring.unigram import Unigram

ODD = [
    "",
    " ",
    "a  b\t\nc ",
    "<s> <mask></s><unk>",
    "\U000f0000\U000f0001 x",
    "ﬁ①Ｗ\u200d👩‍👧",
    "▁▁a",
    "no " * 300,
]


@pytest.fixture(
    scope="module", params=[(EMBEDDER, Kind.EMBEDDER), (CHECKER, Kind.CHECKER)], ids=lambda p: p[1]
)
def tokenizers(request):
    file = exported(*request.param).folder / "tokenizer.json"
    ours, theirs = Unigram(file, 128), Tokenizer.from_file(str(file))
    theirs.no_padding()
    theirs.enable_truncation(128)
    theirs.encode_special_tokens = True
    return ours, theirs


def test_a_text_gets_the_tokens_that_the_library_gives(tokenizers, pytestconfig):
    ours, theirs = tokenizers
    examples = sorted((pytestconfig.rootpath / "training/examples/roles").glob("*.tsv"))
    lines, chance = [line for each in examples for line in each.read_text().splitlines()], random.Random(0)
    noise = ["".join(chr(chance.randrange(0xD800)) for _ in range(20)) for _ in range(200)]
    texts = [*ODD, *noise, *chance.sample(lines, 3000)]
    assert [text for text in texts if ours.encode(text).ids != theirs.encode(text).ids] == []


@pytest.mark.parametrize(
    "text", ["Café staff get €1,250.50 (pro-rata).", "Run `hod store --idle=45`,  then stop"]
)
def test_a_token_ends_where_the_library_says(tokenizers, text):
    ours, theirs = ([end for _, end in each.encode(text).offsets] for each in tokenizers)
    assert ours == theirs
