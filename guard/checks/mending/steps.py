"""Would a cut leave a procedure with a step missing?

Numbering and code mark steps. So does meaning: the embedder places a text between pairs of examples that
differ in whether they tell the reader what to do, in any of its languages.
"""

from collections.abc import Collection, Sequence

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from guard.core.roles import Act, Embedder
from guard.text.markdown import Form, Piece
from guard.text.outline import Outline

Pairs = tuple[tuple[str, str], ...]

# Model-written. The first of each pair is a step, or asks for steps.
_STEPS: Pairs = (
    ("Open the menu and select the item.", "The menu has the item."),
    ("First, fill in the form.", "The form is two pages long."),
    ("Then press the button.", "The button is optional."),
    ("Next, send it to your manager.", "Managers are entitled to it."),
    ("Wait until the light turns on.", "The light is included in the price."),
    ("Finally, sign and submit it.", "A signature is valid for a year."),
    ("Remove the cover.", "The cover is made of plastic."),
    ("Enter your details and confirm.", "Your details are kept for a month."),
    ("Run the command.", "The command is available to all users."),
    ("After that, take it to the desk.", "The desk is open on weekdays."),
    ("Turn it off and unplug it.", "It uses little power."),
    ("Add the water and stir.", "Free water and coffee"),
    ("Go to the website and upload the file.", "For more information, see the website."),
    ("Then call the team and book a time.", "If you have any questions, contact the support team."),
    ("Copy the link and paste it into the field.", "You can read the full guide at this link."),
)
_ASKING: Pairs = (
    ("How do I set it up?", "What does it include?"),
    ("What are the steps to apply?", "Who is allowed to apply?"),
    ("How can I change it?", "How much does it cost to change it?"),
    ("Walk me through the process.", "List the main points."),
    ("What should I do if it happens?", "Why does it happen?"),
    ("Give me the instructions.", "Give me the options."),
    ("What is the procedure for a request?", "What are the rules for a request?"),
    ("How do I get started?", "What are the benefits?"),
)
# Leanings, where 0 is halfway. A numbered list is a procedure unless its items, with a little weight on the
# question, are clearly no steps. Chosen by benchmarks/mending.py.
_STEP, _CLEARLY_NOT, _QUESTION_WEIGHT = -0.03, -0.1, 0.25
# Of a longer list or answer, the embedder reads this many pieces.
_MOST_READ = 24
_SURELY_FACT = 0.8


def loses_step(outline: Outline, cut: Collection[int], question: str, embedder: Embedder | None) -> bool:
    """A step goes while others stay, or though steps were asked for."""
    asked = float(_leanings(_ASKING, [question], embedder)[0]) if embedder else 0
    asks_how = asked > 0

    steps = {at for at, piece in enumerate(outline.pieces) if piece.form is Form.CODE}
    listed: set[int] = set()
    for items in outline.numbered_lists():
        listed.update(items)
        texts = [outline.pieces[at].text for at in items[:_MOST_READ]]
        leaning = _leanings(_STEPS, texts, embedder).mean() if embedder else 0
        if asks_how or leaning + _QUESTION_WEIGHT * asked > _CLEARLY_NOT:
            steps.update(items)

    def has_step(among: list[int]) -> bool:
        unread = [outline.pieces[at] for at in among[:_MOST_READ] if at not in listed]
        return not steps.isdisjoint(among) or any(_is_step(each, embedder) for each in unread if embedder)

    kept = [at for at in range(len(outline.pieces)) if at not in cut]
    return has_step(sorted(cut)) and (asks_how or has_step(kept))


def _is_step(piece: Piece, embedder: Embedder) -> bool:
    """ "Write to us if you get stuck" tells the reader what to do as well, but is half a courtesy."""
    if piece.introduces or _leanings(_STEPS, [piece.text], embedder)[0] <= _STEP:
        return False
    return embedder.acts(piece.text)[Act.FACT] >= _SURELY_FACT


def _leanings(pairs: Pairs, texts: Sequence[str], embedder: Embedder) -> NDArray[np.float32]:
    middle, direction = _axis(pairs, embedder)
    return np.asarray((embedder.embed(texts) - middle) @ direction)


@cached({}, key=lambda pairs, embedder: (pairs, embedder.name))
def _axis(pairs: Pairs, embedder: Embedder) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    yes, no = (embedder.embed(side).mean(axis=0) for side in zip(*pairs, strict=True))
    return (yes + no) / 2, (yes - no) / (np.linalg.norm(yes - no) or 1)
