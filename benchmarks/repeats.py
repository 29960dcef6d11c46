"""Looks for a hang, by giving each parser one mark many times over: python benchmarks/repeats.py"""

import time

import numpy as np

from guard.checks.citation.quote_lines import split_reply
from guard.checks.citation.quote_match import find_quote
from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.briefs import Briefs
from guard.checks.gate.relevance import pairs_to_score
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.proxy.routes import dialect_for
from guard.wire.prompt import Prompt
from guard.wire.recognise import recognise

SETTINGS = Settings()
SHORT = 5000
# Below this, a ratio is the clock's noise.
FLOOR_SECONDS = 0.05
MARKS = (
    " ", "\n", " \n", "a", "a ", "1", "1,", "1 ", "-", "- a\n", ".", "a. ", "A, ", "*", '"', ' "a', "“",
    "(", "[", "[1] a\n", "{", "<", "<context>", "<doc>a", "|a", "|a|\n", "> ", "```", "#", "Context:\n",
    "Question: a\n", "Quote: ", 'Quote: "a\n', "not ", "and ", "I am ", "休", "%25", "/..",
)  # fmt: skip
QUESTION, FACT = "How much leave do staff get?", "Staff get 25 days of paid leave."


def prompt(text: str) -> None:
    for messages in ([("user", text + "?")], [("system", f"Context:\n{text}x"), ("user", QUESTION)]):
        said = Prompt()
        for role, content in messages:
            said.say(role, content)
        recognise(said, SETTINGS)


PARSERS = {
    "prompt": prompt,
    "gate": lambda text: pairs_to_score(Turn(QUESTION, (Passage(f"x{text}x"),)), 32, excerpt=True),
    "quote lines": lambda text: split_reply(f"Quote: x{text}x"),
    "quote": lambda text: find_quote(f"Staff get {text}x", [f"{FACT} {text} {FACT}"]),
    "claims": lambda text: list(split_answer(f"x{text}x")),
    "support": lambda text: Briefs([f"x{text}x"], [QUESTION], lambda words: np.zeros((len(words), 1))).of(
        FACT, ()
    ),
    "route": lambda text: dialect_for("POST", text, SETTINGS),
}


def seconds(parser, mark: str, length: int) -> float:
    started = time.process_time()
    parser(mark * (length // len(mark)))
    return time.process_time() - started


def main() -> None:
    for name, parser in PARSERS.items():
        parser(FACT)
        long = {mark: seconds(parser, mark, 10 * SHORT) for mark in MARKS}
        ratios = {
            m: 3 * long[m] / sum(seconds(parser, m, SHORT) for _ in range(3))
            for m in MARKS
            if long[m] > FLOOR_SECONDS
        }
        worst = sorted(ratios, key=ratios.__getitem__, reverse=True)[:3]
        shown = ", ".join(f"{mark!r} {ratios[mark]:.0f}× ({long[mark]:.2f} s)" for mark in worst)
        print(f"{name}: slowest {max(long.values()):.2f} s; steepest {shown or 'none'}", flush=True)


if __name__ == "__main__":
    main()
