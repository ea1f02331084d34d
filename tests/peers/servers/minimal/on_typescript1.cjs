// A first server on version 1 of the TypeScript SDK, with every default.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { z } = require("zod");

const server = new McpServer({ name: "calculator", version: "1.0.0" });

server.registerTool(
  "add",
  { description: "Add two integers and return their sum.", inputSchema: { a: z.int(), b: z.int() } },
  ({ a, b }) => ({ content: [{ type: "text", text: String(a + b) }] }),
);
server.registerTool(
  "greet",
  { description: "Return a greeting for the person with this name.", inputSchema: { name: z.string() } },
  ({ name }) => ({ content: [{ type: "text", text: `Hello, ${name}` }] }),
);

server.connect(new StdioServerTransport());
