"""A catalogue with two ways to search it: reading every title, or looking in an index."""

import random
from collections import defaultdict

from fastmcp import FastMCP

mcp = FastMCP("catalogue")

_chance = random.Random(1)
_WORDS = [f"{stem}{number}" for stem in ("river", "stone", "ember") for number in range(2000)]
TITLES = [" ".join(_chance.sample(_WORDS, 5)) for _ in range(15_000)]
INDEX = defaultdict(list)
for _title in TITLES:
    for _word in _title.split():
        INDEX[_word].append(_title)


@mcp.tool(annotations={"readOnlyHint": True})
async def search_linear(word: str) -> list[str]:
    """Find the titles that hold a word, by reading them all."""
    return [title for title in TITLES if word in title.split()]


@mcp.tool(annotations={"readOnlyHint": True})
async def search_indexed(word: str) -> list[str]:
    """Find the titles that hold a word, in the index."""
    return INDEX.get(word, [])
