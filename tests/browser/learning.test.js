// What the pages show and offer about a zone's learning.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { auditPage, clickButton, confirmAction, openPage, waitForHeadline } from "./browser.js";
import { CLEAN_AIR_LINE, Installation } from "./installation.js";

const CONFIG = `data_dir = "data"
web = { listen = "127.0.0.1:0" }
node = [{ name = "ceiling", zone = "Hall", serial = "port" }]
`;

test("a marked nuisance is shown on the zone's page, and can be unmarked, undone and switched off", async (testContext) => {
  const installation = new Installation(testContext, CONFIG);
  const node = installation.connectNode("port");
  const token = installation.runCommand("account add-token owner admin");
  await installation.startGateway();
  const page = await openPage(installation);
  await page.context().setExtraHTTPHeaders({ authorization: `Bearer ${token}` });
  const visitPath = (path) => page.goto(new URL(path, installation.url).href);
  const waitForLearningText = async (text) => {
    await visitPath("/zone?name=Hall");
    await page.locator("#learning", { hasText: text }).waitFor();
  };
  await waitForLearningText("0 of 14 days");
  node.line = "temperature_c:21.5,co_ppm:0.2,pm2_5_ugm3:20000.5";
  await waitForHeadline(page, /Fire: Hall/);
  // A restart in clean air is the quickest way back to Normal.
  await page.goto("about:blank");
  node.line = CLEAN_AIR_LINE;
  installation.gateway.kill();
  await once(installation.gateway, "exit");
  await installation.startGateway();
  await visitPath("/");
  await waitForHeadline(page, "Alarm not yet reset");
  await confirmAction(page, "Reset");
  await waitForHeadline(page, "All is well");

  const incidentPath = `/incident?number=${installation.runCommand("incident").split("\n")[1].split(",")[0]}`;
  const markAsCooking = async () => {
    await page.getByLabel("Cooking", { exact: true }).check();
    await clickButton(page, "Save");
    await page.getByRole("button", { name: "Remove the mark" }).waitFor();
  };
  await visitPath(incidentPath);
  await markAsCooking();
  await clickButton(page, "Remove the mark");
  await page.locator(".timeline").getByText("no longer marked").waitFor();
  await markAsCooking();
  await waitForLearningText("tolerates 30% more smoke");
  page.errors = page.errors.filter((error) => !/net::ERR_/.test(error));
  await auditPage(page, "zone-learning");
  await confirmAction(page, "Undo learning Hall");
  await page.locator("#learning", { hasText: "0 of 14 days", hasNotText: "tolerates" }).waitFor();

  await visitPath("/setup/entry?section=zone&name=Hall");
  await page.getByLabel("Do not learn").check();
  await clickButton(page, "Save");
  await page.waitForURL((url) => !url.search);
  assert.match(installation.readFile("gateway.toml"), /learning = false/);
  await waitForLearningText("switched off");
});
