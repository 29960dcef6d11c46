"""Unanswered questions, grouped by what they mean."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
import structlog
from cachetools import LRUCache
from sqlalchemy import Engine

from guard.core.errors import GuardError
from guard.core.labels import Label, Source
from guard.core.roles import Embedder
from guard.review.queries import Listed, unanswered
from guard.review.scope import Scope
from guard.store.labels import read_labels

MAX_QUESTIONS = 1000
_MAX_CHARACTERS = 300
# Two groups merge while their questions' mean cosine distance is under this.
BY_MEANING, BY_SPELLING = 0.5, 0.65

log = structlog.get_logger()

# The refusals of one question, newest first.
Wording = list[Listed]


@dataclass(frozen=True, slots=True)
class Topic:
    # The most asked first, and among those the most typical.
    wordings: list[Wording]

    @property
    def rows(self) -> list[Listed]:
        return sorted((row for same in self.wordings for row in same), key=lambda row: -row.time)


@dataclass(frozen=True, slots=True)
class Gaps:
    # Largest first.
    topics: list[Topic]
    once: list[Listed]
    by_meaning: bool
    # Refusals whose question, by its label, the documents do answer.
    left_out: int

    def beside(self, id: str, *, wording: bool) -> list[Listed]:
        """The refusals in the same topic as this one, or in the same words."""
        groups = (same for topic in self.topics for same in (topic.wordings if wording else [topic.rows]))
        return next((rows for rows in groups if any(row.id == id for row in rows)), [])


class Topics:
    def __init__(self, embedder: Callable[[], Embedder | None]) -> None:
        """`embedder` gives None where the settings load no local model."""
        self._embedder = embedder
        # One reader at a time, so that this page never takes more than one core from the requests.
        self._lock = threading.Lock()
        # By digest, so that no deleted question stays in memory.
        self._vectors: LRUCache[bytes, Any] = LRUCache(10 * MAX_QUESTIONS)

    def read(self, engine: Engine, scope: Scope) -> Gaps:
        rows = unanswered(engine, scope, MAX_QUESTIONS)
        labels = read_labels(engine, [row.id for row in rows])
        same: defaultdict[str, Wording] = defaultdict(list)
        for row in rows:
            same[" ".join(row.question.casefold().split()).strip("?!.¿？。 ")].append(row)
        wordings = [kept for each in same.values() if (kept := _still_open(each, labels))]
        with self._lock:
            groups, by_meaning = self.group([each[0].question[:_MAX_CHARACTERS] for each in wordings])
        topics = [Topic(sorted((wordings[at] for at in group), key=len, reverse=True)) for group in groups]
        topics.sort(key=lambda topic: -len(topic.rows))
        once = [topic.rows[0] for topic in topics if len(topic.rows) == 1]
        left_out = len(rows) - sum(map(len, wordings))
        return Gaps(topics[: len(topics) - len(once)], once, by_meaning, left_out)

    def group(self, questions: Sequence[str]) -> tuple[list[list[int]], bool]:
        """Places in the list, each group's most typical first; and whether a model grouped them."""
        if len(questions) < 2:
            return [[at] for at in range(len(questions))], True
        try:
            if embedder := self._embedder():
                vectors = self._embedded(embedder, questions)
                return _clusters(vectors @ vectors.T, BY_MEANING), True
        except GuardError as error:
            log.warning("questions are grouped by spelling, as the embedder failed", cause=str(error))
        return _clusters(_spelt_alike(questions), BY_SPELLING), False

    def _embedded(self, embedder: Embedder, questions: Sequence[str]) -> Any:
        keys = [sha256(f"{embedder.name}\0{question}".encode()).digest() for question in questions]
        vectors = {key: self._vectors[key] for key in keys if key in self._vectors}
        if new := {
            key: question for key, question in zip(keys, questions, strict=True) if key not in vectors
        }:
            vectors.update(zip(new, embedder.embed(list(new.values())), strict=True))
            self._vectors.update(vectors)
        return np.stack([vectors[key] for key in keys])


def _still_open(same: Wording, labels: dict[str, dict[Source, Label]]) -> Wording:
    """A person's word on one refusal goes for all in the same words. The judge's goes for that one alone."""
    people = [label for row in same if (label := labels[row.id].get(Source.PERSON))]
    if any(label.answerable or label.in_documents for label in people):
        return []
    if any(label.answerable is False for label in people):
        return same
    return [row for row in same if not ((judge := labels[row.id].get(Source.JUDGE)) and judge.answerable)]


def _spelt_alike(questions: Sequence[str]) -> Any:
    # Imported on first use, since it is large and most guards never show this page.
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(
        f"{q} ?" for q in questions
    )
    return (vectors @ vectors.T).toarray()


def _clusters(alike: Any, max_distance: float) -> list[list[int]]:
    from scipy.cluster.hierarchy import fcluster, linkage

    distances = (1 - alike[np.triu_indices(len(alike), 1)]).clip(0)
    groups = defaultdict(list)
    for at, number in enumerate(fcluster(linkage(distances, "average"), max_distance, "distance")):
        groups[number].append(at)
    return [[own[at] for at in np.argsort(-alike[np.ix_(own, own)].sum(1))] for own in groups.values()]
