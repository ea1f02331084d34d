"""Searching a growing number of texts for one new secret after another."""

from collections.abc import Collection
from typing import Generic, TypeVar

Key = TypeVar("Key")

# To index a text takes about as long as this many plain searches of it.
_SEARCHES_BEFORE_INDEXING = 100
# With more pieces than this to seek, the caller's search for all known secrets is faster.
_MAX_SOUGHT = 200
_GRAM_BYTES = 8
# Each takes about 100 bytes, and in an image or a hash nearly all differ.
_MAX_GRAMS = 500_000
# Wherever a piece this long begins, it covers one of the grams into which a text is cut.
_SHORTEST_INDEXED = 2 * _GRAM_BYTES - 1


class TextIndex(Generic[Key]):
    """Each text is cut into grams, runs of eight bytes, and each gram's first text is noted.

    A search starts at the first text that may hold the piece, so for a new secret it reads none.
    """

    def __init__(self) -> None:
        self._texts: list[bytes] = []
        self._keys: list[Key] = []
        self._positions: dict[Key, int] = {}
        self._first_with: dict[int, int] = {}
        """For each gram, the position of the first text that has it."""
        self._indexed_count = self._search_count = 0

    def put(self, key: Key, text: str) -> None:
        """Add a text, in place of any other under this key."""
        if key in self._positions:
            self._texts[self._positions[key]] = b""
        self._positions[key] = len(self._texts)
        self._texts.append(_encoded(text))
        self._keys.append(key)

    def candidates(self, pieces: Collection[str]) -> list[Key]:
        """The keys of the texts that hold one of the pieces, and perhaps of others."""
        texts, end = self._texts, len(self._texts)
        self._search_count += len(pieces)
        starts = {piece: self._first_candidate(piece) for piece in map(_encoded, pieces)}
        sought = {piece: start for piece, start in starts.items() if start < end}
        if len(sought) > _MAX_SOUGHT:
            return list(self._positions)
        found = (
            self._keys[position]
            for piece, start in sought.items()
            for position in range(start, end)
            if texts[position].find(piece) >= 0
        )
        return list(dict.fromkeys(found))

    def _first_candidate(self, piece: bytes) -> int:
        if len(piece) < _SHORTEST_INDEXED or self._search_count <= _SEARCHES_BEFORE_INDEXING:
            return 0
        self._extend_index()
        return min(
            max(self._first_with.get(gram, self._indexed_count) for gram in _grams(piece[offset:]))
            for offset in range(_GRAM_BYTES)
        )

    def _extend_index(self) -> None:
        """The texts for which it has no room are searched every time."""
        first_with = self._first_with
        for position in range(self._indexed_count, len(self._texts)):
            text = self._texts[position]
            if len(first_with) + len(text) // _GRAM_BYTES > _MAX_GRAMS:
                return
            first_with |= dict.fromkeys(_grams(text).difference(first_with), position)
            self._indexed_count += 1


def _grams(data: bytes) -> set[int]:
    return set(memoryview(data)[: len(data) - len(data) % _GRAM_BYTES].cast("Q"))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
