"""Questions about a whole JSON value that are much quicker to answer than a walk through it.

Each may answer "perhaps", and then the caller walks. So a result never depends on them.
"""

import marshal
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

# A shorter array or object is quicker to walk than to sum up.
_SHORTEST_BATCHED = 24
# Small enough that one item of interest among many costs little.
_BATCH = 500
_JSON_TYPES: tuple[type, ...] = (dict, list, str, int, float, bool, type(None))
# Later versions write a repeated object as a reference, so that equal values can differ.
_MARSHAL_VERSION = 2


class Contents(NamedTuple):
    """What some values hold at any depth, by type."""

    objects: list[dict[str, Any]]
    arrays: list[list[Any]]
    keys: set[str]
    texts: set[str]
    numbers: list[float]


def contents_of(values: Iterable[Any]) -> Contents | None:
    """None if a value has a type that `json` does not make, such as a subclass of dict."""
    found, level = Contents([], [], set(), set(), []), list(values)
    while level:
        by_type: dict[type, list[Any]] = {kind: [] for kind in _JSON_TYPES}
        try:
            for value in level:
                by_type[type(value)].append(value)
        except KeyError:
            return None
        objects, arrays = by_type[dict], by_type[list]
        found.objects.extend(objects)
        found.arrays.extend(arrays)
        found.keys.update(*objects)
        found.texts.update(by_type[str])
        found.numbers.extend(by_type[int] + by_type[float])
        level = [*chain(*map(dict.values, objects), *arrays)]
    return found


def steps_to_visit(container: Any, may_matter: Callable[[Contents], object]) -> Iterable[Any]:
    """The keys or indexes of an object or array, but for batches in which nothing may matter.

    A batch is judged only when the steps before it have been taken.
    """
    if len(container) < _SHORTEST_BATCHED:
        return container if isinstance(container, dict) else range(len(container))
    return _steps_in_batches(container, may_matter)


def _steps_in_batches(container: Any, may_matter: Callable[[Contents], object]) -> Iterator[Any]:
    is_object = isinstance(container, dict)
    steps: Iterator[Any] = iter(container if is_object else range(len(container)))
    while batch := list(islice(steps, _BATCH)):
        contents = contents_of(map(container.__getitem__, batch))
        if contents and is_object:
            contents.objects.append(container)
            contents.keys.update(batch)
        elif contents:
            contents.arrays.append(container)
        if not contents or may_matter(contents):
            yield from batch


def indexes_to_visit(may_matter: Callable[..., object], *arrays: list[Any]) -> Iterator[int]:
    """The indexes of arrays of one length, but for the slices of which `may_matter` is false."""
    indexes = range(len(arrays[0]))
    for start in indexes[::_BATCH]:
        batch = slice(start, start + _BATCH)
        if len(indexes) < _SHORTEST_BATCHED or may_matter(*(array[batch] for array in arrays)):
            yield from indexes[batch]


def may_hold(value: Any, *texts: str) -> bool:
    """False if no key and no text in the value holds one of these ASCII texts."""
    try:
        data = marshal.dumps(value)
        return any(text.encode() in data for text in texts)
    except ValueError:
        return True


def surely_identical(one: Any, other: Any) -> bool:
    """True only if both have the same types and the same order of keys, at any depth."""
    try:
        return bool(one == other) and (
            marshal.dumps(one, _MARSHAL_VERSION) == marshal.dumps(other, _MARSHAL_VERSION)
        )
    except ValueError:
        return False
