"""Where the reranker finds nothing: is any passage near the question in meaning, in any language?"""

from guard.checks.gate.queries import queries
from guard.checks.gate.relevance import stated_facts
from guard.core.roles import Embedder
from guard.core.turn import Turn
from guard.text.evidence import Evidence

# The cosine that a question about the user's own affairs needs, and one of general knowledge.
# The first is low because people ramble, and because the reply must still prove itself.
BARS = (0.1, 0.45)


def is_plausible(turn: Turn, embedder: Embedder) -> bool:
    """A request about the passages as a whole resembles none of them, and neither does a greeting."""
    return turn.general or closeness(turn, embedder, bar(turn)) >= bar(turn)


def bar(turn: Turn, bars: tuple[float, float] = BARS) -> float:
    return bars[0] + (bars[1] - bars[0]) * turn.trivia


def closeness(turn: Turn, embedder: Embedder, enough: float = 1) -> float:
    evidence = Evidence([*(passage.text for passage in turn.passages), *stated_facts(turn)])
    return max(evidence.closest(query, embedder, enough)[0] for query in queries(turn))
