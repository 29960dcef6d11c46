import random

from tokenizers import Tokenizer

from guard.scoring.hub import EMBEDDER, Kind, exported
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


def test_the_embedders_text_gets_the_tokens_that_the_library_gives(pytestconfig):
    file = exported(EMBEDDER, Kind.EMBEDDER).folder / "tokenizer.json"
    ours, theirs = Unigram(file, 128), Tokenizer.from_file(str(file))
    theirs.no_padding()
    theirs.enable_truncation(128)
    theirs.encode_special_tokens = True
    examples = sorted((pytestconfig.rootpath / "training/examples/roles").glob("*.tsv"))
    lines, chance = [line for each in examples for line in each.read_text().splitlines()], random.Random(0)
    noise = ["".join(chr(chance.randrange(0xD800)) for _ in range(20)) for _ in range(200)]
    texts = [*ODD, *noise, *chance.sample(lines, 3000)]
    assert [text for text in texts if ours.encode(text) != theirs.encode(text).ids] == []
