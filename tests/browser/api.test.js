// Validates the API against its OpenAPI document, and tests HTTPS.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { get } from "node:https";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import Ajv from "ajv/dist/2020.js";
import { HIGH_TEMPERATURE_LINE, Installation } from "./installation.js";

const ROLES = ["viewer", "operator", "admin"];
const formatConfig = (webSettings) => `data_dir = "data"
web = { listen = "127.0.0.1:0", ${webSettings} }
node = [{ name = "ceiling", zone = "Hall", serial = "port", service_date = 2099-01-01 }]
output = [{ name = "panel", on = "critical", file = "panel" }]
input = [{ name = "old", role = "smoke-alarm", zone = "Hall", file = "contact" }]
`;

// Calls the API, and validates each request and response against the gateway's OpenAPI document.
class ValidatingClient {
  #ajv = new Ajv({ strict: false, validateFormats: false });
  #cookie = "";

  // `tokens` maps each role to a bearer token.
  constructor(baseUrl, openApi, tokens) {
    this.baseUrl = baseUrl;
    this.openApi = openApi;
    this.tokens = tokens;
    this.uncalledOperations = new Set();
    for (const [path, methods] of Object.entries(openApi.paths)) {
      for (const method of Object.keys(methods)) this.uncalledOperations.add(`${method} ${path}`);
    }
  }

  // Asserts that each role below the documented one is rejected, then calls the operation and returns its body.
  // `credential` is a role, or "cookie" for the last session.
  async callOperation(method, name, input = {}, credential = "admin") {
    const path = `/api/v1/${name}`;
    const { security, parameters, requestBody, responses } = this.openApi.paths[path][method];
    if (method === "post") this.#assertMatchesSchema(requestBody.content["application/json"].schema, input);
    for (const parameter of parameters ?? []) {
      if (parameter.required) assert.ok(parameter.name in input, `${path} requires ${parameter.name}`);
    }
    const lowerRoles = security.length ? [undefined, ...ROLES.slice(0, ROLES.indexOf(security[0].token[0]))] : [];
    for (const role of lowerRoles) {
      const response = await this.#sendRequest(method, path, input, role);
      assert.equal(response.status, role ? 403 : 401, `${path} as ${role}`);
      const body = await response.json();
      this.#assertMatchesSchema(responses.default.content["application/json"].schema, body);
      assert.equal(body.code, role ? "insufficient_role" : "authentication_required");
    }
    const response = await this.#sendRequest(method, path, input, credential);
    assert.equal(response.status, 200, response.ok ? "" : `${path}: ${await response.text()}`);
    this.#cookie = response.headers.get("set-cookie")?.split(";")[0] ?? this.#cookie;
    const mediaType = response.headers.get("content-type").split(";")[0];
    const body = await readBody(response, mediaType);
    this.#assertMatchesSchema(responses[200].content[mediaType].schema, body);
    this.uncalledOperations.delete(`${method} ${path}`);
    return body;
  }

  #sendRequest(method, path, input, credential) {
    const headers = { "content-type": "application/json" };
    if (credential === "cookie") headers.cookie = this.#cookie;
    else if (credential) headers.authorization = `Bearer ${this.tokens[credential]}`;
    if (method === "get") return fetch(new URL(`${path}?${new URLSearchParams(input)}`, this.baseUrl), { headers });
    return fetch(new URL(path, this.baseUrl), { method, headers, body: JSON.stringify(input) });
  }

  #assertMatchesSchema(schema, value) {
    const isValid = this.#ajv.validate({ ...schema, components: this.openApi.components }, value);
    assert.ok(isValid, this.#ajv.errorsText());
  }
}

// For an event stream, returns the data of the first event.
async function readBody(response, mediaType) {
  if (mediaType === "application/json") return response.json();
  if (mediaType !== "text/event-stream") return response.text();
  let text = "";
  for await (const chunk of response.body) {
    text += Buffer.from(chunk);
    if (text.includes("\n\n")) break;
  }
  return JSON.parse(text.match(/^data:(.*)/m)[1]);
}

test("every operation matches its OpenAPI schemas and enforces its role", { timeout: 120_000 }, async (testContext) => {
  const installation = new Installation(testContext, formatConfig(""));
  const node = installation.connectNode("port");
  const tokens = Object.fromEntries(
    ROLES.map((role) => [role, installation.runCommand(`account add-token ${role} ${role}`)]),
  );
  await installation.startGateway();
  const openApi = await (await fetch(`${installation.url}api/v1/openapi.json`)).json();
  const client = new ValidatingClient(installation.url, openApi, tokens);

  const credentials = { name: "owner", password: "correct horse" };
  await client.callOperation("post", "first-account", {
    ...credentials,
    code: installation.runCommand("account code"),
  });
  await client.callOperation("post", "login", credentials);
  await client.callOperation("post", "password", { old: credentials.password, password: "battery staple" }, "cookie");
  await client.callOperation("post", "logout", {}, "cookie");
  assert.match(
    (await client.callOperation("post", "accounts", { action: "add_token", name: "hub", role: "viewer" })).secret,
    /^\w{40}$/,
  );
  await client.callOperation("post", "setup", { section: "zone", name: "Hall", values: { floor: 2 } });
  assert.equal((await client.callOperation("get", "setup")).node[0].service_date, "2099-01-01");
  await client.callOperation("post", "scan", { port: installation.resolvePath("port") });
  const waitForZoneFlag = async (key) => {
    while (!(await client.callOperation("get", "status", {}, "viewer")).zones[0][key]) await setTimeout(200);
  };
  // A hush and the end of a test are refused until the zone has evidence.
  await waitForZoneFlag("air_clear");
  for (const [operation, target] of [
    ["hush", { zone: "Hall" }],
    ["cooking", { zone: "Hall" }],
    ["test", { zone: "Hall" }],
    ["disable", { node: "ceiling", channel: "co_ppm" }],
    ["trial", { output: "panel" }],
  ]) {
    await client.callOperation("post", operation, target, "operator");
    assert.equal((await client.callOperation("get", "events")).overrides.length, 1);
    await client.callOperation("post", operation, { ...target, end: true });
  }
  await client.callOperation("post", "reset");
  node.line = HIGH_TEMPERATURE_LINE;
  await waitForZoneFlag("latched");
  installation.writeFile("contact", "1");
  await waitForZoneFlag("smoke_alarm");
  assert.deepEqual((await client.callOperation("post", "silence", { minutes: 2 })).said, [
    "Sounders silenced for 2 min (by token admin)",
  ]);
  assert.deepEqual(
    Object.keys(await client.callOperation("get", "status")),
    Object.keys(JSON.parse(installation.runCommand("status --json"))),
  );
  const [{ number, lead_s }] = await client.callOperation("get", "incidents");
  assert.notEqual(lead_s, null);
  await client.callOperation("post", "mark", { number, mark: "steam" });
  assert.match(await client.callOperation("get", "incident.csv", { number }), /marked as steam/);
  await client.callOperation("post", "unmark", { number }, "operator");
  await client.callOperation("post", "unlearn", { zone: "Hall" }, "operator");
  await client.callOperation("get", "history", { zone: "Hall", range: "week" });
  await client.callOperation("get", "accounts");
  await client.callOperation("get", "site");
  await client.callOperation("post", "acknowledge");
  await client.callOperation("get", "openapi.json");
  assert.deepEqual([...client.uncalledOperations], []);
});

test("HTTPS uses the configured certificate, and reloads it after a renewal", async (testContext) => {
  const installation = new Installation(
    testContext,
    formatConfig(`certificate = "cert.pem", key = "key.pem", public_view = true`),
  );
  const opensslArgs =
    "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1";
  const generateCertificate = () =>
    execFileSync("openssl", opensslArgs.split(" "), { cwd: installation.directory, stdio: "pipe" });
  const fetchStatusCode = () =>
    once(
      get(`${installation.url}api/v1/status`, { ca: installation.readFile("cert.pem"), agent: false }),
      "response",
    ).then(([response]) => response.resume().statusCode);
  assert.throws(() => installation.runCommand("check"), /cert.pem is no certificate/);
  generateCertificate();
  await installation.startGateway();
  assert.equal(await fetchStatusCode(), 200);
  const plainResponse = await fetch(installation.url.replace("https", "http"), { redirect: "manual" });
  assert.equal(plainResponse.headers.get("location"), installation.url);
  generateCertificate();
  for (let attemptCount = 0; (await fetchStatusCode().catch(() => 0)) !== 200; attemptCount++) {
    assert.ok(attemptCount < 100, "the renewed certificate is not in use after 100 attempts");
    await setTimeout(300);
  }
});
