// The test surface on version 2 of the TypeScript SDK.
const node = require("@modelcontextprotocol/node");
const sdk = require("@modelcontextprotocol/server");
const { SSEServerTransport } = require("@modelcontextprotocol/server-legacy/sse");
const { InMemoryTaskStore, TasksExtension } = require("@modelcontextprotocol/server/ext/tasks");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const { handshakeRoutes, listen } = require("./serving.cjs");
const surface = require("./surface.cjs");
const { inputRequired } = sdk;
const { text } = surface;

const taskStore = new InMemoryTaskStore();

// The SDK turns these into requests of the server's own in the handshake era.
function registerQuestion(server, name, request, reply) {
  server.registerTool(name, {}, ({ mcpReq }) =>
    mcpReq.requestState() === "asked"
      ? reply(mcpReq.inputResponses.answer)
      : inputRequired({ inputRequests: { answer: request }, requestState: "asked" }),
  );
}

// `notify` reaches the listeners of stateless HTTP, which no single server object can.
function createServer({ era, notify } = {}) {
  const tasks = new TasksExtension(taskStore, { defaultPollIntervalMs: 20 });
  const server = new sdk.McpServer(surface.IDENTITY, {
    instructions: "Use with care.",
    capabilities: { logging: {}, resources: { subscribe: true } },
    extensions: [tasks],
  });
  const low = server.server;
  const subscribed = new Set(era === "modern" ? [surface.MOTTO] : []);
  const nameForm = inputRequired.elicit(surface.NAME_FORM);
  surface.register(server, sdk);

  server.registerTool(
    "add",
    { inputSchema: z.object({ a: z.int(), b: z.int() }), outputSchema: z.int() },
    ({ a, b }) => ({ ...text(a + b), structuredContent: a + b }),
  );
  server.registerTool("count", {}, ({ mcpReq }) => surface.count(mcpReq._meta, mcpReq.notify));
  server.registerTool("chatter", {}, async ({ mcpReq }) => {
    await mcpReq.log("info", "starting");
    await mcpReq.log("error", "stumbled");
    return text("said");
  });
  registerQuestion(server, "ask_name", nameForm, surface.greeting);
  registerQuestion(server, "ask_model", inputRequired.createMessage(surface.COLOUR_QUESTION), (answer) =>
    text(answer.content.text),
  );
  registerQuestion(server, "ask_roots", inputRequired.listRoots(), ({ roots }) =>
    text(roots.map((root) => root.uri).join(" ")),
  );
  const keyed = z.object({ key: z.string() });
  server.registerTool("hang", { inputSchema: keyed }, ({ key }, { mcpReq }) => surface.hang(key, mcpReq.signal));
  server.registerTool("announce", {}, async () => {
    if (notify) {
      notify.toolsChanged();
      notify.resourceUpdated(surface.MOTTO);
    } else {
      await low.sendToolListChanged();
      for (const uri of subscribed) await low.sendResourceUpdated({ uri });
    }
    return text("announced");
  });
  server.registerTool("reconnect", {}, (ctx) => {
    ctx.http.closeSSE();
    return text("resumed");
  });

  const registerTask = (name, inputSchema, work) =>
    server.registerTool(name, { inputSchema }, async (input, ctx) => {
      const created = await tasks.create(ctx);
      const task = taskStore.handle(created.taskId);
      setImmediate(async () => task.complete(await work(input, task)));
      return created;
    });
  registerTask("square", z.object({ n: z.int() }), ({ n }) => text(n * n));
  registerTask("reach_as_task", z.object({ milestone: z.string() }), surface.reach);
  registerTask("hang_as_task", keyed, ({ key }, task) => surface.hang(key, task.signal));
  registerTask("ask_name_as_task", z.object({}), async (input, task) =>
    surface.greeting((await task.requireInput({ answer: nameForm })).answer),
  );

  low.setRequestHandler("resources/subscribe", ({ params }) => {
    subscribed.add(params.uri);
    return {};
  });
  low.setRequestHandler("resources/unsubscribe", ({ params }) => {
    subscribed.delete(params.uri);
    return {};
  });
  return server;
}

function bothEras(handshakeRoute, responseMode) {
  const handler = sdk.createMcpHandler(({ era }) => createServer({ era, notify: handler.notify }), {
    legacy: "reject",
    responseMode,
  });
  const statelessRoute = node.toNodeHandler(handler);
  return async (request, response, body) => {
    const handshake = await sdk.isLegacyRequest(await node.toWebRequest(request, body), body);
    await (handshake ? handshakeRoute : statelessRoute)(request, response, body);
  };
}

if (process.argv[2] === "http") {
  const routes = handshakeRoutes(createServer, node.NodeStreamableHTTPServerTransport, SSEServerTransport);
  listen({ ...routes, http: bothEras(routes.http, "sse"), json: bothEras(routes.json, "json") });
} else {
  serveStdio(createServer);
}
