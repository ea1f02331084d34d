// The test surface on version 1 of the TypeScript SDK.
const { InMemoryTaskMessageQueue, InMemoryTaskStore } = require("@modelcontextprotocol/sdk/experimental/tasks");
const { completable } = require("@modelcontextprotocol/sdk/server/completable.js");
const { McpServer, ResourceTemplate } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const types = require("@modelcontextprotocol/sdk/types.js");
const { z } = require("zod");

const { handshakeRoutes, listen } = require("./serving.cjs");
const surface = require("./surface.cjs");
const { text } = surface;

function registerTask(server, name, inputSchema, work) {
  server.experimental.tasks.registerToolTask(
    name,
    { inputSchema, execution: { taskSupport: "required" } },
    {
      async createTask(input, { taskStore }) {
        const task = await taskStore.createTask({ pollInterval: 20 });
        setImmediate(async () => {
          const result = await work(input, task.taskId);
          await taskStore.storeTaskResult(task.taskId, "completed", result);
        });
        return { task };
      },
      getTask: (input, { taskId, taskStore }) => taskStore.getTask(taskId),
      getTaskResult: (input, { taskId, taskStore }) => taskStore.getTaskResult(taskId),
    },
  );
}

function createServer() {
  const taskStore = new InMemoryTaskStore();
  const server = new McpServer(surface.IDENTITY, {
    instructions: "Use with care.",
    capabilities: {
      logging: {},
      resources: { subscribe: true },
      tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } },
    },
    taskStore,
    taskMessageQueue: new InMemoryTaskMessageQueue(),
  });
  const low = server.server;
  const related = (extra) => ({ relatedRequestId: extra.requestId });
  const subscribed = new Set();
  surface.register(server, { ResourceTemplate, completable });

  server.registerTool("add", { inputSchema: { a: z.int(), b: z.int() } }, ({ a, b }) => text(a + b));
  server.registerTool("count", {}, (extra) => surface.count(extra._meta, extra.sendNotification));
  server.registerTool("chatter", {}, async ({ sendNotification }) => {
    const log = (params) => sendNotification({ method: "notifications/message", params });
    await log({ level: "info", data: "starting" });
    await log({ level: "error", data: "stumbled" });
    return text("said");
  });
  server.registerTool("ask_name", {}, async (extra) =>
    surface.greeting(await low.elicitInput(surface.NAME_FORM, related(extra))),
  );
  server.registerTool("ask_model", {}, async (extra) => {
    const answer = await low.createMessage(surface.COLOUR_QUESTION, related(extra));
    return text(answer.content.text);
  });
  server.registerTool("ask_roots", {}, async (extra) => {
    const { roots } = await low.listRoots(undefined, related(extra));
    return text(roots.map((root) => root.uri).join(" "));
  });
  server.registerTool("hang", { inputSchema: { key: z.string() } }, ({ key }, { signal }) =>
    surface.hang(key, signal),
  );
  server.registerTool("announce", {}, async () => {
    await low.sendToolListChanged();
    for (const uri of subscribed) await low.sendResourceUpdated({ uri });
    return text("announced");
  });
  server.registerTool("reconnect", {}, (extra) => {
    extra.closeSSEStream();
    return text("resumed");
  });

  registerTask(server, "square", { n: z.int() }, ({ n }) => text(n * n));
  registerTask(server, "reach_as_task", { milestone: z.string() }, surface.reach);
  // This SDK marks a task as cancelled and gives the work no signal.
  registerTask(server, "hang_as_task", { key: z.string() }, ({ key }) =>
    surface.hang(key, new AbortController().signal),
  );
  registerTask(server, "ask_name_as_task", {}, async (input, taskId) => {
    await taskStore.updateTaskStatus(taskId, "input_required");
    return surface.greeting(await low.elicitInput(surface.NAME_FORM, { relatedTask: { taskId } }));
  });

  low.setRequestHandler(types.SubscribeRequestSchema, ({ params }) => {
    subscribed.add(params.uri);
    return {};
  });
  low.setRequestHandler(types.UnsubscribeRequestSchema, ({ params }) => {
    subscribed.delete(params.uri);
    return {};
  });
  return server;
}

if (process.argv[2] === "http") {
  listen(handshakeRoutes(createServer, StreamableHTTPServerTransport, SSEServerTransport));
} else {
  createServer().connect(new StdioServerTransport());
}
