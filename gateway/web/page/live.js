// Updates the live region from the gateway's event stream, and shows when that stream has stopped.
import { parseHtml, patchChildren } from "./dom.js";

const MESSAGE_TIMEOUT_MS = 4000;
const RECONNECT_INTERVAL_MS = 6000;
const CHECK_INTERVAL_MS = 250;

// All times are from the wall clock, because a phone's monotonic clock stops while it sleeps.
let lastMessageAt = Date.now();

function applySearchFilter() {
  const searchBox = document.querySelector("#search");
  const query = searchBox instanceof HTMLInputElement ? searchBox.value.trim().toLowerCase() : "";
  for (const card of document.querySelectorAll("[data-search]")) {
    card.toggleAttribute("hidden", !card.getAttribute("data-search")?.toLowerCase().includes(query));
  }
}

function updateTitle() {
  const pageName = document.querySelector("title")?.dataset.page;
  document.title = `${document.querySelector("#headline")?.textContent} · ${pageName} · Emberwatch`;
}

/**
 * Marks `region` as outdated. An alarm stays visible, and everything that showed Normal becomes Unknown.
 * @param {Element} region
 */
function showDisconnected(region) {
  const banner = region.querySelector("#banner");
  const template = document.querySelector("#disconnected");
  if (!banner || banner.matches("[data-disconnected]") || !(template instanceof HTMLTemplateElement)) return;
  if (banner.matches('[data-tone="critical"], [data-tone="warning"]')) {
    // The fire may be the cause of the disconnection.
    const headline = `Lost the gateway. ${banner.querySelector("#headline")?.textContent}`;
    for (const element of banner.querySelectorAll("#headline, #sticky-headline")) element.replaceChildren(headline);
    banner.querySelector(".buttons")?.remove();
    banner.setAttribute("data-sound", banner.getAttribute("data-tone") ?? "");
  } else {
    banner.replaceWith(template.content.cloneNode(true));
  }
  const note = document.createElement("p");
  note.textContent = `Last heard at ${new Date(lastMessageAt).toLocaleTimeString("en-GB")}.`;
  region.querySelector("#banner div")?.append(note);
  region.querySelector("#banner")?.setAttribute("data-disconnected", "");
  for (const element of region.querySelectorAll('[data-tone="normal"]')) {
    element.setAttribute("data-tone", "unknown");
    if (!element.matches(".badge")) continue;
    element.querySelector("use")?.setAttribute("href", "#unknown-icon");
    element.querySelector("span")?.replaceChildren("No contact");
  }
  updateTitle();
}

/** @param {HTMLElement} region */
function startLiveUpdates(region) {
  /** @type {EventSource | undefined} */
  let eventSource;
  let lastConnectAt = 0;

  const openStream = () => {
    eventSource?.close();
    eventSource = new EventSource(region.dataset.source ?? "");
    lastConnectAt = Date.now();
    /** @type {string[]} */
    let fragments = [];
    eventSource.onmessage = ({ data }) => {
      /** Each item is HTML, or an index into the previous message's fragments. @type {(string | number)[]} */
      const items = JSON.parse(data);
      fragments = items.map((item) => (typeof item === "number" ? fragments[item] : item));
      lastMessageAt = Date.now();
      patchChildren(region, parseHtml(fragments.join("")));
      applySearchFilter();
      updateTitle();
    };
    eventSource.onerror = async () => {
      if (eventSource?.readyState !== EventSource.CLOSED) return;
      // The gateway responded with an error status, so the session may have ended.
      const response = await fetch("/api/v1/status").catch(() => undefined);
      if (response?.status === 401) location.reload();
    };
  };

  const checkConnection = () => {
    if (Math.abs(Date.now() - lastMessageAt) < MESSAGE_TIMEOUT_MS) return;
    showDisconnected(region);
    if (Math.abs(Date.now() - lastConnectAt) > RECONNECT_INTERVAL_MS) openStream();
  };

  openStream();
  setInterval(checkConnection, CHECK_INTERVAL_MS);
  document.addEventListener("visibilitychange", checkConnection);
  document.addEventListener("input", applySearchFilter);
  addEventListener("pagehide", () => eventSource?.close());
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) openStream();
  });
}

const liveRegion = document.querySelector("#live");
if (liveRegion instanceof HTMLElement) startLiveUpdates(liveRegion);
