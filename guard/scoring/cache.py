"""Remembers what a model gave for a pair of texts. Keys are digests, so no user's text is kept."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Result = tuple[float, ...]


class PairCache:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._results: OrderedDict[bytes, Result] = OrderedDict()
        self._lock = threading.Lock()

    def results(
        self, model: str, first: str, seconds: Sequence[str], compute: Callable[[list[str]], list[Result]]
    ) -> list[Result]:
        """One for each of `seconds`. `compute` gets those not seen lately, and runs outside the lock."""
        keys = {second: digest(model, first, second) for second in seconds}
        with self._lock:
            found = {second: self._results[key] for second, key in keys.items() if key in self._results}
        if missing := [second for second in keys if second not in found]:
            found.update(zip(missing, compute(missing), strict=True))
        with self._lock:
            for second, key in keys.items():
                self._results[key] = found[second]
                self._results.move_to_end(key)
            while len(self._results) > self._capacity:
                self._results.popitem(last=False)
        return [found[second] for second in seconds]

    @contextmanager
    def off(self) -> Iterator[None]:
        """For benchmarks: inside the block every pair is computed."""
        with self._lock:
            capacity, self._capacity = self._capacity, 0
            self._results.clear()
        try:
            yield
        finally:
            self._capacity = capacity


def digest(*parts: str) -> bytes:
    hashed = hashlib.blake2b(digest_size=16)
    for part in parts:
        # No UTF-8 holds this byte, so text cannot move from one part to the next unnoticed.
        hashed.update(part.encode(errors="surrogatepass") + b"\xff")
    return hashed.digest()


# About 13 MB when full.
PAIRS = PairCache(50_000)
