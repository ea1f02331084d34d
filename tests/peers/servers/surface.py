"""The parts of the Python servers that need no SDK. surface.cjs is the same for TypeScript."""

import asyncio
import base64
from collections import defaultdict
from contextlib import asynccontextmanager
from typing import Annotated

from pydantic import BaseModel, Field

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
MOTTO = "note://motto"
CITIES = ["Lima", "Lisbon", "Oslo"]

lifespan_steps = []
milestones = defaultdict(asyncio.Event)


class Position(BaseModel):
    latitude: float
    longitude: float


class Verdict(BaseModel):
    result: str


class Person(BaseModel):
    name: str


@asynccontextmanager
async def lifespan(server):
    lifespan_steps.append("entered")
    try:
        yield {"database": "open"}
    finally:
        lifespan_steps.append("left")


def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


def echo(values: list) -> bool | float | str | list | dict | None:
    """Return the first value."""
    return values[0]


def locate() -> Position:
    """Return an object."""
    return Position(latitude=59.9, longitude=10.7)


def judge() -> Verdict:
    """Return an object that looks like an SDK's wrapper and is none."""
    return Verdict(result="acquitted")


def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Return an argument that HTTP clients mirror in a header."""
    return region


async def hang(key: str) -> str:
    """Wait until cancelled, passing the milestones `KEY started` and `KEY cancelled`."""
    milestones[f"{key} started"].set()
    try:
        return await asyncio.Future()
    except asyncio.CancelledError:
        milestones[f"{key} cancelled"].set()
        raise


async def reach(milestone: str) -> str:
    """Return once a milestone has been passed."""
    await milestones[milestone].wait()
    return milestone


async def square(n: int) -> int:
    """Square an integer, as a task where the server has them."""
    return n * n


def motto() -> str:
    """A text resource."""
    return "Mål två gånger ✓"


def pixel() -> bytes:
    """A binary resource."""
    return PIXEL


def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}"


def plan_trip(city: str) -> str:
    """Ask for a travel plan."""
    return f"Plan a trip to {city}."


def cities_starting(prefix):
    return [city for city in CITIES if city.startswith(prefix)]


def register(server):
    """Add what every high-level Python SDK takes in the same words."""
    for function in (add, echo, locate, judge, route, hang, reach):
        server.tool()(function)
    server.resource(MOTTO, mime_type="text/plain")(motto)
    server.resource("note://pixel", mime_type="image/png")(pixel)
    server.resource("weather://city/{city}", mime_type="text/plain")(weather)
    server.prompt()(plan_trip)
