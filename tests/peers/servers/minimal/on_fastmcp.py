"""A first server on fastmcp 2, 3 or 4, with every default."""

from fastmcp import FastMCP

server = FastMCP("calculator")


@server.tool
def add(a: int, b: int) -> int:
    """Add two integers and return their sum."""
    return a + b


@server.tool
def greet(name: str) -> str:
    """Return a greeting for the person with this name."""
    return f"Hello, {name}"


if __name__ == "__main__":
    server.run()
