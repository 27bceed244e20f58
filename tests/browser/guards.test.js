// What the pages show and offer when the air is not known to be clear.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { auditPage, clickButton, confirmAction, openPage, waitForHeadline } from "./browser.js";
import { HIGH_TEMPERATURE_LINE, Installation } from "./installation.js";

const CONFIG = `data_dir = "data"
web = { listen = "127.0.0.1:0" }
node = [{ name = "ceiling", zone = "Hall", serial = "port" }]
output = [{ name = "panel", on = "critical", file = "panel" }]
`;

// Starts the gateway, and returns its Building page with an admin's token.
async function openAdminPage(installation) {
  const token = installation.runCommand("account add-token owner admin");
  await installation.startGateway();
  const page = await openPage(installation);
  await page.context().setExtraHTTPHeaders({ authorization: `Bearer ${token}` });
  await page.goto("/");
  return page;
}

test("a reset without evidence is forced only after a second confirmation", async (testContext) => {
  const installation = new Installation(testContext, CONFIG);
  const node = installation.connectNode("port");
  node.line = HIGH_TEMPERATURE_LINE;
  const page = await openAdminPage(installation);
  await waitForHeadline(page, "Fire: Hall");
  node.line = undefined;
  installation.gateway.kill();
  await once(installation.gateway, "exit");
  await installation.startGateway();
  await page.goto(installation.url);
  await waitForHeadline(page, "Fire: Hall");
  assert.doesNotMatch(await page.locator("#live").innerText(), /reads? normal/i);

  const guardMessage = page.locator("#confirm-text", { hasText: /nothing shows that its air is clear.*ceiling/ });
  await confirmAction(page, "Reset");
  await guardMessage.waitFor();
  await clickButton(page, "Cancel");
  // Cancelling discards `force`, so the guard refuses the next reset too.
  await confirmAction(page, "Reset");
  await guardMessage.waitFor();
  assert.equal(installation.readFile("panel"), "1");
  // Chromium logs each 409 response, and the lost connection, as a console error.
  page.errors = page.errors.filter((error) => !/ 409 |net::ERR_/.test(error));
  await auditPage(page, "force-confirmation");

  await clickButton(page, "Reset anyway");
  await waitForHeadline(page, /Starting up|Not fully watched/);
  assert.equal(installation.readFile("panel"), "0");
});

test("carbon monoxide alone is not shown as a fire, and offers no hush", async (testContext) => {
  const installation = new Installation(testContext, CONFIG);
  installation.connectNode("port").line = "temperature_c:21.5,co_ppm:150,pm2_5_ugm3:4";
  const page = await openAdminPage(installation);
  await waitForHeadline(page, "Carbon monoxide: Hall");
  await page.locator(".badge", { hasText: "Carbon monoxide" }).waitFor();
  assert.doesNotMatch(await page.locator("#live").innerText(), /Possible fire|Hush/);
  await page.goto("/zone?name=Hall");
  await page.getByRole("button", { name: "Test Hall" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Hush" }).count(), 0);
});

test("a rename keeps an override and the ten-minute history", async (testContext) => {
  const installation = new Installation(testContext, CONFIG);
  const node = installation.connectNode("port");
  const page = await openAdminPage(installation);
  const postRequest = (operation, data) => page.request.post(`/api/v1/${operation}`, { data, failOnStatusCode: true });
  const fetchHistory = async () => (await page.request.get("/api/v1/history?zone=Hall")).text();
  await waitForHeadline(page, "All is well");
  assert.match(await fetchHistory(), /ceiling/);
  // A later status in the same second would replace the point that the request has recorded.
  await page.waitForTimeout(1000);
  node.line = undefined;
  await postRequest("disable", { node: "ceiling" });
  await postRequest("setup", { section: "node", name: "ceiling", values: { name: "wall" } });
  await page.locator("#overrides", { hasText: "wall" }).waitFor();
  const history = await fetchHistory();
  assert.match(history, /wall/);
  assert.match(history, /21\.5/);
  assert.doesNotMatch(history, /ceiling/);
});

test("cooking mode starts and ends on the page, and the set-up form keeps a schedule", async (testContext) => {
  const schedule = `schedule = [{ days = ["sat"], from = "22:00", to = "02:00", profile = "kitchen" }]`;
  const installation = new Installation(testContext, `${CONFIG}\n[[zone]]\nname = "Hall"\n${schedule}\n`);
  installation.connectNode("port");
  const page = await openAdminPage(installation);
  await page.goto("/setup/entry?section=zone&name=Hall");
  await page.getByLabel("Kind of room").selectOption("garage");
  await clickButton(page, "Save");
  await page.getByText("profile garage · a weekly schedule").waitFor();
  assert.ok(installation.readFile("gateway.toml").includes(schedule));

  await page.goto("/zone?name=Hall");
  await clickButton(page, "Cooking mode Hall");
  await page.getByLabel("For how long").selectOption("90");
  await page.locator("dialog button.primary").click();
  await page.getByText(/Hall in cooking mode by .*, for another 90 min/).waitFor();
  const badge = page.locator(".badge", { hasText: "Cooking mode" });
  await badge.waitFor();
  await auditPage(page, "zone-cooking");
  await confirmAction(page, "End Hall in cooking mode");
  await badge.waitFor({ state: "detached" });
});
