// A first server on version 2 of the TypeScript SDK, with every default.
const { McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

serveStdio(() => {
  const server = new McpServer({ name: "calculator", version: "1.0.0" });
  server.registerTool(
    "add",
    {
      description: "Add two integers and return their sum.",
      inputSchema: z.object({ a: z.int(), b: z.int() }),
    },
    ({ a, b }) => ({ content: [{ type: "text", text: String(a + b) }] }),
  );
  server.registerTool(
    "greet",
    {
      description: "Return a greeting for the person with this name.",
      inputSchema: z.object({ name: z.string() }),
    },
    ({ name }) => ({ content: [{ type: "text", text: `Hello, ${name}` }] }),
  );
  return server;
});
