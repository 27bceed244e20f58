// The Building page and the banner with several zones.
import assert from "node:assert/strict";
import { test } from "node:test";
import { auditPage, openPage, waitForHeadline } from "./browser.js";
import { CLEAN_AIR_LINE, HIGH_TEMPERATURE_LINE, Installation } from "./installation.js";

test("the demo needs no login, and puts the worst floor and zone first", async (testContext) => {
  const installation = new Installation(testContext, "");
  await installation.startGateway(["demo", "--port", "0"]);
  const page = await openPage(installation);
  await page.goto("/");
  await waitForHeadline(page, "All is well");
  assert.ok(await page.getByText("Simulated building").isVisible());
  await auditPage(page, "demo-normal");
  await waitForHeadline(page, /fire: Workshop/i);
  await page.locator("#faults").waitFor();
  assert.match(await page.locator("#floors").innerText(), /^Basement\s+Workshop.*emperature up.*Cellar.*Hall/s);
  await auditPage(page, "demo-alarm");
  await page.getByRole("link", { name: "Workshop" }).click();
  await auditPage(page, "demo-zone");
});

test("200 zones load in under 150 KB, can be searched, and update live", async (testContext) => {
  const formatZone = (index) =>
    `[[node]]\nname = "n${index}"\nzone = "Flat ${index}"\nserial = "port${index}"\n[[zone]]\nname = "Flat ${index}"\nfloor = ${index % 20}\n`;
  const zones = Array.from({ length: 200 }, (_, index) => formatZone(index)).join("");
  const installation = new Installation(
    testContext,
    `data_dir = "data"\nweb = { listen = "127.0.0.1:0", public_view = true }\n${zones}`,
  );
  installation.connectNode(...Array.from({ length: 197 }, (_, index) => `port${index}`));
  const fireNodes = [197, 198, 199].map((index) => installation.connectNode(`port${index}`));
  await installation.startGateway();
  const page = await openPage(installation);
  await page.goto("/");
  await waitForHeadline(page, "All is well");

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  let byteCount = 0;
  devtools.on("Network.loadingFinished", ({ encodedDataLength }) => {
    byteCount += encodedDataLength;
  });
  const firstEvent = new Promise((resolve) => devtools.once("Network.eventSourceMessageReceived", resolve));
  await page.reload();
  byteCount += Buffer.byteLength((await firstEvent).data);
  testContext.diagnostic(`first load, with the first live update: ${byteCount} bytes`);
  assert.ok(byteCount < 150_000);

  // Times are reported, not asserted: they depend on the machine.
  for (const [index, node] of fireNodes.entries()) {
    node.line = undefined;
    // Lines less than 0.4 s apart count as one sample.
    for (const line of [CLEAN_AIR_LINE, HIGH_TEMPERATURE_LINE, HIGH_TEMPERATURE_LINE]) {
      node.writeLine(line);
      await page.waitForTimeout(500);
    }
    const renderedAt = page.evaluate(
      (id) =>
        new Promise((resolve) => {
          const checkTone = () => {
            if (document.getElementById(id).dataset.tone === "critical")
              requestAnimationFrame(() => resolve(Date.now()));
          };
          new MutationObserver(checkTone).observe(document.body, { subtree: true, attributes: true, childList: true });
        }),
      `zone-Flat ${197 + index}`,
    );
    await page.waitForTimeout(200);
    const sentAt = Date.now();
    node.writeLine(HIGH_TEMPERATURE_LINE);
    testContext.diagnostic(`from the deciding line to the next frame: ${(await renderedAt) - sentAt} ms`);
    node.line = HIGH_TEMPERATURE_LINE;
  }
  await waitForHeadline(page, "Fire: Flat 197, Flat 198, Flat 199");
  await page.getByRole("searchbox").fill("flat 15");
  await page.waitForTimeout(1500);
  assert.equal(await page.locator("article:visible").count(), 11);
  assert.equal(await page.getByRole("searchbox").inputValue(), "flat 15");
  await auditPage(page, "many");
});

test("the banner lists every alarm, including those of disabled zones and zones without readings", async (testContext) => {
  const zones = ["Attic", "Hall", "Loft"];
  const nodes = zones.map((zone) => `{ name = "${zone}", zone = "${zone}", serial = "${zone}" }`);
  const input = `{ name = "old", role = "smoke-alarm", zone = "Hall", file = "contact" }`;
  const installation = new Installation(
    testContext,
    `data_dir = "data"\nweb = { listen = "127.0.0.1:0", public_view = true }\nnode = [${nodes}]\ninput = [${input}]`,
  );
  installation.writeFile("contact", "0");
  const attic = installation.connectNode("Attic");
  const loft = installation.connectNode("Loft");
  await installation.startGateway();
  const page = await openPage(installation);
  await page.goto("/zone?name=Hall");
  await page.getByText("Detect any fire").waitFor();
  installation.runCommand("disable --zone Attic");
  attic.line = HIGH_TEMPERATURE_LINE;
  await waitForHeadline(page, "Switched off, but reads like a fire: Attic");
  installation.writeFile("contact", "1");
  await page.getByText("own sensors cannot tell").waitFor();
  loft.line = HIGH_TEMPERATURE_LINE;
  await waitForHeadline(page, "Fire: Loft");
  assert.match(await page.locator("#banner").innerText(), /sounding: Hall.*like a fire: Attic/s);
  await page.locator("footer").scrollIntoViewIfNeeded();
  assert.ok((await page.locator("#sticky-headline").boundingBox()).y > 0);
  await auditPage(page, "several");
});
