// The parts of the TypeScript servers that both versions of the SDK take in the same words.
const { z } = require("zod");

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
const MOTTO = "note://motto";
const CITIES = ["Lima", "Lisbon", "Oslo"];
const IDENTITY = { name: "peer", version: "1.0.0" };
const NAME_FORM = {
  message: "Who are you?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
};
const COLOUR_QUESTION = {
  messages: [{ role: "user", content: { type: "text", text: "Name a colour." } }],
  maxTokens: 10,
};

const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const structured = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });
const greeting = ({ action, content }) => text(action === "accept" ? `Hello, ${content.name}` : action);
const citiesStarting = (prefix) => CITIES.filter((city) => city.startsWith(prefix));

const milestones = new Map();

function milestone(name) {
  if (!milestones.has(name)) {
    const entry = {};
    entry.passed = new Promise((resolve) => (entry.pass = resolve));
    milestones.set(name, entry);
  }
  return milestones.get(name);
}

async function hang(key, signal) {
  milestone(`${key} started`).pass();
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  milestone(`${key} cancelled`).pass();
  return text("cancelled");
}

async function reach(input) {
  await milestone(input.milestone).passed;
  return text(input.milestone);
}

async function count({ progressToken } = {}, notify) {
  for (const progress of progressToken === undefined ? [] : [1, 2, 3]) {
    const params = { progressToken, progress, total: 3, message: `step ${progress}` };
    await notify({ method: "notifications/progress", params });
  }
  return text("counted");
}

function register(server, { ResourceTemplate, completable }) {
  const position = z.object({ latitude: z.number(), longitude: z.number() });
  const region = z.string().meta({ "x-mcp-header": "Region" });
  server.registerTool("locate", { outputSchema: position }, () =>
    structured({ latitude: 59.9, longitude: 10.7 }),
  );
  server.registerTool("judge", { outputSchema: z.object({ result: z.string() }) }, () =>
    structured({ result: "acquitted" }),
  );
  server.registerTool("route", { inputSchema: z.object({ region }) }, (input) => text(input.region));
  server.registerTool("fail", {}, () => {
    throw new Error("out of paper");
  });
  server.registerTool("picture", {}, () => ({
    content: [{ type: "image", data: PIXEL, mimeType: "image/png" }],
  }));
  server.registerTool("reach", { inputSchema: z.object({ milestone: z.string() }) }, reach);

  server.registerResource("motto", MOTTO, { mimeType: "text/plain" }, (uri) => ({
    contents: [{ uri: uri.href, mimeType: "text/plain", text: "Mål två gånger ✓" }],
  }));
  server.registerResource("pixel", "note://pixel", { mimeType: "image/png" }, (uri) => ({
    contents: [{ uri: uri.href, mimeType: "image/png", blob: PIXEL }],
  }));
  const weather = new ResourceTemplate("weather://city/{city}", {
    list: undefined,
    complete: { city: citiesStarting },
  });
  server.registerResource("weather", weather, { mimeType: "text/plain" }, (uri, { city }) => ({
    contents: [{ uri: uri.href, text: `Sunny in ${city}` }],
  }));
  server.registerPrompt("plan_trip", { argsSchema: { city: completable(z.string(), citiesStarting) } }, ({ city }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Plan a trip to ${city}.` } }],
  }));
}

module.exports = { COLOUR_QUESTION, IDENTITY, MOTTO, NAME_FORM, count, greeting, hang, reach, register, text };
