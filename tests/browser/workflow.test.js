// One end-to-end scenario in the browser, from the first login to a fire and a disconnected gateway.
import assert from "node:assert/strict";
import { test } from "node:test";
import { auditPage, clickButton, confirmAction, openPage, waitForHeadline } from "./browser.js";
import { CLEAN_AIR_LINE, HIGH_TEMPERATURE_LINE, Installation } from "./installation.js";

const ZONE = `<i>Kitchen</i> & "bar"`;
const CONFIG = `# Put in by the electrician.
data_dir = "data"

[web]
listen = "127.0.0.1:0" # any free port
`;

test("a caretaker sets up and operates a gateway", async (testContext) => {
  const installation = new Installation(testContext, CONFIG);
  const node = installation.connectNode("port");
  await installation.startGateway();
  const page = await openPage(installation);
  const clickLink = (name) => page.getByRole("link", { name, exact: true }).click();
  const fillField = (label, text) => page.getByLabel(label, { exact: true }).fill(text);
  // Each step depends on the previous one, so the test stops at the first failure.
  const runStep = async (name, runBody) => {
    let hasPassed = false;
    await testContext.test(name, async () => {
      await runBody();
      hasPassed = true;
    });
    assert.ok(hasPassed, name);
  };
  // Chromium logs every 4xx response as a console error, so this removes the expected one from `page.errors`.
  const expectFormError = async (text) => {
    await page.locator("output.error", { hasText: text }).waitFor();
    assert.match(page.errors.splice(0).join(), /^Failed to load resource: [^,]* 40\d [^,]*$/);
  };

  await runStep("the first account requires the setup code", async () => {
    await page.goto("/");
    await auditPage(page, "first-run");
    await fillField("Code", "0000-0000");
    await fillField("Your name", "caretaker");
    await page.getByLabel("A password").fill("correct horse");
    await clickButton(page, "Make the account");
    await expectFormError("The code is wrong");
    await fillField("Code", installation.runCommand("account code").toLowerCase());
    await page.keyboard.press("Enter");
    await waitForHeadline(page, "Nothing is being watched yet");
  });

  await runStep("a discovered node and two outputs are added, and the config keeps its comments", async () => {
    await clickLink("Set-up");
    await page.getByText("It is not on USB").click();
    await page.getByLabel("Port to search").fill(installation.resolvePath("port"));
    await clickButton(page, "Search for nodes");
    await page.getByText("temperature_c reads 21.5").waitFor();
    await auditPage(page, "setup-found");
    await clickLink("Add as a new node");
    await fillField("Name", "ceiling");
    await fillField("Zone", "Room 1");
    await auditPage(page, "setup-node");
    await clickButton(page, "Save");
    await clickLink("Change zone Room 1");
    await fillField("Name", ZONE);
    await fillField("Floor", "Ground floor");
    await clickButton(page, "Save");
    for (const [name, pattern] of [
      ["panel", ""],
      ["horn", "temporal-3"],
    ]) {
      await clickLink("Add an output");
      await fillField("Name", name);
      await page.getByLabel(/^When/).selectOption("critical");
      await page.getByLabel("Pattern").selectOption(pattern);
      await clickButton(page, "Save");
      await expectFormError("This output drives nothing");
      await fillField("File", name);
      await auditPage(page, "setup-output");
      await clickButton(page, "Save");
    }
    await page.getByRole("link", { name: "Change output horn" }).waitFor();
    await auditPage(page, "setup");
    assert.ok(installation.readFile("gateway.toml").startsWith(CONFIG));
    await clickLink("Building");
    await waitForHeadline(page, "All is well");
    assert.equal(await page.locator("article h3").innerText(), ZONE);
    await auditPage(page, "building-normal");
  });

  await runStep("an output is tested, and a zone is disabled and enabled again", async () => {
    await clickLink("Devices");
    await confirmAction(page, "Test panel");
    await page.locator("#output-panel").getByText("On", { exact: true }).waitFor();
    assert.equal(installation.readFile("panel"), "1");
    await page.locator("#output-panel").getByText("Ready").waitFor();
    await auditPage(page, "devices-normal");
    await clickLink(ZONE);
    await auditPage(page, "zone-normal");
    await clickButton(page, `Disable ${ZONE}`);
    await page.getByLabel("For how long").selectOption("240");
    await auditPage(page, "dialog");
    await page.locator("dialog button.primary").click();
    await waitForHeadline(page, "Partly switched off");
    await page.getByText("disabled by caretaker, for another 4 h").waitFor();
    await confirmAction(page, `End ${ZONE} disabled`);
    await waitForHeadline(page, "All is well");
  });

  await runStep("an alarm is shown and silenced, and a reset is rejected while the zone is Critical", async () => {
    await clickLink("Building");
    await clickButton(page, "Sound off");
    await page.getByRole("button", { name: "Sound on" }).waitFor();
    await page.evaluate(() => {
      const originalStart = OscillatorNode.prototype.start;
      OscillatorNode.prototype.start = function (when) {
        window.beepCount = (window.beepCount ?? 0) + 1;
        originalStart.call(this, when);
      };
    });
    node.line = HIGH_TEMPERATURE_LINE;
    await waitForHeadline(page, `Fire: ${ZONE}`);
    await page.getByText("Get everyone out").first().waitFor();
    await page.waitForFunction(() => window.beepCount >= 3);
    await auditPage(page, "building-fire");
    await clickButton(page, "Silence");
    await page.getByText("Sounders silenced by caretaker").waitFor();
    await confirmAction(page, "Reset");
    await expectFormError("is still critical");
    await page.keyboard.press("Escape");
    assert.deepEqual([installation.readFile("panel"), installation.readFile("horn")], ["1", "0"]);
  });

  await runStep("the chart cursor follows touch and arrow keys, in both units", async () => {
    await clickLink(ZONE);
    await auditPage(page, "zone-fire");
    const chart = page.locator("figure", { hasText: "Temperature" });
    await chart.tap({ position: { x: 100, y: 100 } });
    await chart.getByText("No reading").waitFor();
    await page.getByLabel("Unit").selectOption("f");
    await page.getByText("Temperature, °F").waitFor();
    await chart.press("ArrowLeft");
    await chart.getByText("176 °F").waitFor();
    await page.getByLabel("Unit").selectOption("c");
    await page.getByText("Temperature, °C").waitFor();
    await clickLink("Year");
    await auditPage(page, "zone-year");
    await clickLink("Devices");
    await auditPage(page, "devices-fire");
  });

  await runStep("the session and the latch persist across a restart, and a reset succeeds in clean air", async () => {
    installation.writeFile(
      "gateway.toml",
      installation.readFile("gateway.toml").replace(":0", `:${new URL(installation.url).port}`),
    );
    node.line = CLEAN_AIR_LINE;
    installation.gateway.kill();
    await waitForHeadline(page, `Lost the gateway. Fire: ${ZONE}`);
    await installation.startGateway();
    await waitForHeadline(page, "Alarm not yet reset");
    assert.ok(page.errors.splice(0).every((error) => /net::ERR_/.test(error)));
    await confirmAction(page, "Reset");
    await waitForHeadline(page, "All is well");
  });

  await runStep("the incident lists actors and local times, and is labelled and exported", async () => {
    await clickLink("Incidents");
    await auditPage(page, "incidents");
    await clickLink(ZONE);
    await page.getByLabel("Real fire").check();
    await fillField("Note", "=1+1 <b>pan</b>");
    await clickButton(page, "Save");
    await page.locator(".timeline").getByText("marked as fire: =1+1 <b>pan</b>").waitFor();
    const timeline = await page.locator(".timeline").innerText();
    assert.match(timeline, /Sounders silenced for 10 min · by caretaker.*Reset · by caretaker/s);
    const startTime = installation.runCommand("incident").split("\n")[1].split(",")[1];
    assert.ok(timeline.includes(new Date(startTime).toLocaleTimeString("en-GB", { timeZone: "Asia/Kolkata" })));
    await auditPage(page, "incident");
    const readings = await page.request.get(await page.getByText("Readings of ceiling").getAttribute("href"));
    assert.match(await readings.text(), /^time_s,co_ppm,pm2_5_ugm3,temperature_c,alarm\n.*,80,1\n/s);
  });

  await runStep("a silent node is shown on every page, with a remediation", async () => {
    node.line = undefined;
    await waitForHeadline(page, `Not fully watched: ${ZONE}`);
    await clickLink("Devices");
    await page.locator("#node-ceiling").getByText("check its cable and power").waitFor();
    await auditPage(page, "devices-fault");
    await clickLink("Building");
    assert.equal(await page.locator('[data-tone="normal"]').count(), 0);
    await auditPage(page, "building-fault");
    node.line = CLEAN_AIR_LINE;
    await waitForHeadline(page, "All is well");
  });

  await runStep("a hung gateway is shown as disconnected within 5 s, and nothing shows Normal", async () => {
    await page.clock.install();
    await page.reload();
    await waitForHeadline(page, "All is well");
    installation.gateway.kill("SIGSTOP");
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 1000));
    await page.clock.runFor(3900);
    assert.equal(await page.locator("#headline").innerText(), "Lost the gateway");
    assert.equal(await page.locator('[data-tone="normal"]').count(), 0);
    await page.clock.resume();
    await auditPage(page, "disconnected");
    installation.gateway.kill("SIGCONT");
    await waitForHeadline(page, "All is well");
  });

  await runStep("an added viewer has no command buttons", async () => {
    await clickLink("Account");
    await page.getByText("Add an account").click();
    const accountForm = page.locator("details[open]");
    await accountForm.getByLabel("Name").fill("night");
    await accountForm.getByLabel("Role").selectOption("viewer");
    await accountForm.getByLabel("Password").fill("long enough");
    await auditPage(page, "account");
    await clickButton(page, "Add the account");
    await page.getByText("night · viewer").waitFor();
    await clickButton(page, "Log out");
    await page.getByRole("heading", { name: "Log in" }).waitFor();
    assert.ok(page.errors.splice(0).every((error) => error.includes("401")));
    await auditPage(page, "login");
    await fillField("Name", "Night ");
    await fillField("Password", "long enough");
    await clickButton(page, "Log in");
    await clickLink(ZONE);
    await page.getByText("Judged by the model").waitFor();
    assert.equal(await page.locator("#live button").count(), 0);
    assert.deepEqual(page.errors, []);
  });
});
