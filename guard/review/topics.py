"""Questions grouped by the words that they share."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from guard.text.lexicon import STOP_WORDS
from guard.text.sentences import UNSPACED
from guard.text.tokens import stem

MAX_QUESTIONS = 1000
_MAX_CHARACTERS = 300
# Two groups merge while their questions' mean cosine distance is under this.
_MAX_DISTANCE = 0.8
# Scripts without spaces are read as overlapping pairs of characters.
_WORD = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W\d_{UNSPACED}]{{2,}})")
_ASKING = {"please", "tell", "know", "need", "want", "many", "much", "long", "not", "don", "allowed", "work"}


@dataclass(frozen=True)
class Topic:
    name: str
    # Places in the list of questions.
    members: list[int]


def group(questions: Sequence[str]) -> list[Topic]:
    """Largest first. A question like no other is in no topic. Give at most MAX_QUESTIONS."""
    # Imported on first use, since they are large and most guards never show this page.
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = {at: found for at, question in enumerate(questions) if (found := _words(question))}
    if len(words) < 2:
        return []
    vectors = TfidfVectorizer(analyzer=list).fit_transform(words.values())
    distances = (1 - (vectors @ vectors.T).toarray()).clip(0)
    clustering = AgglomerativeClustering(
        n_clusters=None, metric="precomputed", linkage="average", distance_threshold=_MAX_DISTANCE
    )
    groups = defaultdict(list)
    for at, number in zip(words, clustering.fit_predict(distances), strict=True):
        groups[number].append(at)
    topics = [Topic(_name([words[at] for at in found]), found) for found in groups.values() if len(found) > 1]
    return sorted(topics, key=lambda topic: (-len(topic.members), topic.name))


def _words(question: str) -> dict[str, str]:
    """Each stem, with the word as it was written."""
    found = (pair or word for pair, word in _WORD.findall(question[:_MAX_CHARACTERS].lower()))
    return {stem(word): word for word in found if word not in STOP_WORDS and word not in _ASKING}


def _name(questions: list[dict[str, str]]) -> str:
    commonest = Counter(root for words in questions for root in words).most_common(3)
    roots = [root for root, count in commonest if count > commonest[0][1] / 2]
    spellings = (Counter(words[root] for words in questions if root in words) for root in roots)
    return ", ".join(spelling.most_common(1)[0][0] for spelling in spellings)
