// Loads a zone's charts at their container's width, and shows the values at a cursor moved by pointer or arrow keys.
import { parseHtml, patchChildren } from "./dom.js";

const HIDDEN_CURSOR_X = "-9px";

/**
 * The index of the time step at the cursor, or undefined if the cursor is hidden.
 * @type {number | undefined}
 */
let cursorIndex;

/**
 * @param {HTMLElement} container
 * @returns {string[]}
 */
function getStepTimes(container) {
  return JSON.parse(container.querySelector("div")?.dataset.times ?? "[]");
}

/**
 * Returns the pixel range of the x axis.
 * @param {HTMLElement} figure
 */
function getAxisBounds({ dataset }) {
  return { left: Number(dataset.left), right: Number(dataset.right) };
}

/** @param {HTMLElement} container */
function renderCursor(container) {
  const times = getStepTimes(container);
  for (const figure of container.querySelectorAll("figure")) {
    const output = figure.querySelector("output");
    if (cursorIndex === undefined) {
      output?.replaceChildren();
      figure.style.setProperty("--cursor-x", HIDDEN_CURSOR_X);
      continue;
    }
    const { left, right } = getAxisBounds(figure);
    const values = JSON.parse(figure.dataset.values ?? "[]");
    output?.replaceChildren(`${values[cursorIndex] ?? "No reading"} · ${times[cursorIndex]}`);
    figure.style.setProperty("--cursor-x", `${left + ((right - left) * cursorIndex) / (times.length - 1)}px`);
  }
}

/**
 * @param {HTMLElement} container
 * @param {number} index Rounded and clamped to a valid step.
 */
function moveCursor(container, index) {
  cursorIndex = Math.max(0, Math.min(getStepTimes(container).length - 1, Math.round(index)));
  renderCursor(container);
}

/** @param {HTMLElement} container */
function addCursorListeners(container) {
  /** @param {PointerEvent} event */
  const handlePointer = ({ target, clientX }) => {
    const figure = target instanceof Element && target.closest("figure");
    if (!figure) return;
    const { left, right } = getAxisBounds(figure);
    const plotX = figure.querySelector(".plot")?.getBoundingClientRect().left ?? 0;
    moveCursor(container, ((clientX - plotX - left) / (right - left)) * (getStepTimes(container).length - 1));
  };
  container.addEventListener("pointermove", handlePointer);
  container.addEventListener("pointerdown", handlePointer);
  container.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType !== "mouse") return;
    cursorIndex = undefined;
    renderCursor(container);
  });
  container.addEventListener("keydown", ({ key }) => {
    const offset = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (offset) moveCursor(container, (cursorIndex ?? getStepTimes(container).length) + offset);
  });
}

/**
 * Loads the charts whenever the width of `container` changes, and periodically while the page is visible.
 * @param {HTMLElement} container
 */
function startChartUpdates(container) {
  let requestedWidth = 0;
  let isLoading = false;
  const loadCharts = async () => {
    if (isLoading) return;
    isLoading = true;
    requestedWidth = container.clientWidth;
    const response = await fetch(`${container.dataset.source}&width=${requestedWidth}`).catch(() => undefined);
    const html = response?.ok && (await response.text().catch(() => ""));
    patchChildren(container, parseHtml(html || '<p class="error">The history could not be loaded.</p>'));
    isLoading = false;
    renderCursor(container);
    reloadIfResized();
  };
  const reloadIfResized = () => {
    if (container.clientWidth !== requestedWidth) loadCharts();
  };
  const refreshIntervalMs = 1000 * Number(container.dataset.refreshIntervalS);
  new ResizeObserver(reloadIfResized).observe(container);
  setInterval(() => {
    if (!document.hidden) loadCharts();
  }, refreshIntervalMs);
}

const chartContainer = document.querySelector("#charts");
if (chartContainer instanceof HTMLElement) {
  addCursorListeners(chartContainer);
  startChartUpdates(chartContainer);
}
