"""A first server on mcp 2, with every default."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("calculator")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two integers and return their sum."""
    return a + b


@server.tool()
def greet(name: str) -> str:
    """Return a greeting for the person with this name."""
    return f"Hello, {name}"


if __name__ == "__main__":
    server.run()
