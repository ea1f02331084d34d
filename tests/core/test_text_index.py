"""The index of a recording's texts finds what a search of each would find."""

import random
import tracemalloc

import pytest

from mcpjig._core.secrets import text_index
from mcpjig._core.secrets.text_index import TextIndex


@pytest.mark.parametrize("letters", ["ab", "abcdefgh0123", 'aé"\ud800\U0001f600'], ids=ascii)
@pytest.mark.parametrize("room", [0, 200, 10**6])
def test_it_finds_each_text_that_holds_a_piece(monkeypatch, letters, room):
    monkeypatch.setattr(text_index, "_MAX_GRAMS", room)
    rng, index, texts = random.Random(1), TextIndex(), {}
    for _ in range(600):
        key = rng.randrange(200)
        texts[key] = "".join(rng.choices(letters, k=rng.randrange(80)))
        index.put(key, texts[key])
        start = rng.randrange(40)
        old = rng.choice(list(texts.values()))[start : start + rng.randrange(4, 40)] or "none"
        for piece in (old, "".join(rng.choices(letters, k=16))):
            assert set(index.candidates([piece])) == {k for k in texts if piece in texts[k]}


def test_a_large_image_is_searched_but_not_indexed():
    index, image = TextIndex(), random.Random(1).randbytes(2_500_000).hex()
    index.put("image", image)
    pieces = [image[-20:], *(f"new secret {number:06}" for number in range(100))]
    tracemalloc.start()
    try:
        assert index.candidates(pieces) == ["image"]
        assert tracemalloc.get_traced_memory()[1] < len(image)
    finally:
        tracemalloc.stop()


def test_no_text_is_left_out_for_a_great_many_pieces():
    index = TextIndex()
    for number in range(1000):
        index.put(number, f"code {number:06}")
    assert set(index.candidates([f"{number:06}" for number in range(500)])) >= set(range(500))
