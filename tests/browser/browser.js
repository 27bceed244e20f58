// Drives the pages in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

// These stop Chromium from contacting any host but the gateway.
const OFFLINE_ARGS = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const PHONE_VIEWPORT = { width: 360, height: 740 };
const DESKTOP_VIEWPORT = { width: 1280, height: 800 };

// Returns a page for the running gateway of `installation`. `page.errors` collects console errors and exceptions.
export async function openPage(installation) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: OFFLINE_ARGS });
  installation.addCleanup(() => browser.close());
  const page = await browser.newPage({
    viewport: DESKTOP_VIEWPORT,
    baseURL: installation.url,
    timezoneId: "Asia/Kolkata",
    hasTouch: true,
  });
  page.setDefaultTimeout(Number(process.env.TIMEOUT_MS ?? 60_000));
  page.errors = [];
  page.on("console", (message) => {
    if (message.type() === "error") page.errors.push(message.text());
  });
  page.on("pageerror", (error) => page.errors.push(error.message));
  return page;
}

export function waitForHeadline(page, text) {
  return page.locator("#headline").filter({ hasText: text }).waitFor();
}

export function clickButton(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

export async function confirmAction(page, buttonName) {
  await clickButton(page, buttonName);
  await page.locator("dialog button.primary").click();
}

// Asserts that the page has no serious accessibility violation, horizontal overflow or console error, on a phone with
// the dark theme and on a desktop with the light one. Saves screenshots if SCREENSHOTS names a directory.
export async function auditPage(page, name) {
  await page.evaluate(axe.source);
  for (const { viewport, colorScheme } of [
    { viewport: PHONE_VIEWPORT, colorScheme: "dark" },
    { viewport: DESKTOP_VIEWPORT, colorScheme: "light" },
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.waitForFunction(() => {
      const charts = document.querySelector("#charts");
      return !charts || Math.abs(charts.querySelector("svg")?.clientWidth - charts.clientWidth) < 30;
    });
    const { violations } = await page.evaluate(() => axe.run());
    const seriousViolations = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    assert.deepEqual(
      seriousViolations.map(({ id, nodes }) => `${name}: ${id} in ${nodes[0].html}: ${nodes[0].failureSummary}`),
      [],
    );
    const fitsViewport = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
    assert.ok(fitsViewport, `${name} is wider than ${viewport.width} px`);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${name}-${viewport.width}.png`),
        fullPage: true,
        caret: "initial",
      });
    }
  }
  assert.deepEqual(page.errors, []);
}
