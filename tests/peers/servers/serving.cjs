// Serves a TypeScript server on every HTTP transport at once.
const { randomUUID } = require("node:crypto");
const http = require("node:http");

const RETRY_MS = 20;

class ListEventStore {
  events = [];

  async storeEvent(streamId, message) {
    return String(this.events.push({ streamId, message }) - 1);
  }

  async replayEventsAfter(lastEventId, { send }) {
    const { streamId } = this.events[lastEventId];
    for (let position = Number(lastEventId) + 1; position < this.events.length; position++) {
      const event = this.events[position];
      if (event.streamId === streamId) await send(String(position), event.message);
    }
    return streamId;
  }
}

// The handshake era's Streamable HTTP: a server and a transport for each session.
function streamable(createServer, Transport, options) {
  const sessions = new Map();
  return async (request, response, body) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    let transport = sessions.get(id);
    if (!transport) {
      transport = new Transport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (opened) => sessions.set(opened, transport),
        onsessionclosed: (closed) => sessions.delete(closed),
        ...options,
      });
      await createServer().connect(transport);
    }
    await transport.handleRequest(request, response, body);
  };
}

function sse(createServer, Transport) {
  const sessions = new Map();
  return async (request, response, body) => {
    if (request.method === "GET") {
      const transport = new Transport("/sse/messages", response);
      sessions.set(transport.sessionId, transport);
      return createServer().connect(transport);
    }
    const transport = sessions.get(new URLSearchParams(request.url.split("?")[1]).get("sessionId"));
    if (!transport) return response.writeHead(404).end();
    await transport.handlePostMessage(request, response, body);
  };
}

function handshakeRoutes(createServer, StreamableTransport, SseTransport) {
  const route = (options) => streamable(createServer, StreamableTransport, options);
  return {
    http: route({}),
    json: route({ enableJsonResponse: true }),
    sessionless: route({ sessionIdGenerator: undefined }),
    resumable: route({ eventStore: new ListEventStore(), retryInterval: RETRY_MS }),
    sse: sse(createServer, SseTransport),
  };
}

// Prints a line of JSON with each route's URL.
function listen(routes) {
  const listener = http.createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray());
    const route = routes[request.url.split("/")[1]];
    await route(request, response, bytes.length ? JSON.parse(bytes) : undefined);
  });
  listener.listen(0, "127.0.0.1", () => {
    const origin = `http://127.0.0.1:${listener.address().port}`;
    const urls = Object.keys(routes).map((name) => [name, `${origin}/${name}`]);
    console.log(JSON.stringify(Object.fromEntries(urls)));
  });
}

module.exports = { handshakeRoutes, listen };
