// Posts buttons and forms to the API, and shows the result.

/** @typedef {{ said?: string[], secret?: string | null, error?: string, code?: string }} ApiResponse */
/** @typedef {Record<string, unknown>} RequestBody */

const REQUEST_TIMEOUT_MS = 15_000;
const SCAN_TIMEOUT_MS = 60_000;
const TOAST_TIMEOUT_MS = 8000;
const MAX_MESSAGES = 3;
/** The error codes that `"force": true` overrides. */
const GUARD_CODES = ["no_evidence", "air_not_clear"];
/** How long the button that overrides a guard is disabled, so that a double click cannot press it. */
const FORCE_DELAY_MS = 1000;

let toastTimer = 0;

/** @param {string} text */
function showToast(text) {
  const toast = document.querySelector("#toast");
  toast?.replaceChildren(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast?.replaceChildren(), TOAST_TIMEOUT_MS);
}

/**
 * @param {string} operation
 * @param {RequestBody} body
 * @returns {Promise<ApiResponse>}
 */
async function postRequest(operation, body) {
  try {
    const response = await fetch(`/api/v1/${operation}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(operation === "scan" ? SCAN_TIMEOUT_MS : REQUEST_TIMEOUT_MS),
    });
    return await response.json();
  } catch {
    return { error: "the gateway did not answer, so this may not have been done" };
  }
}

/** @param {string} text */
function formatSentence(text) {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** @param {ApiResponse} response */
function formatResponse(response) {
  const messages = response.error ? [response.error] : (response.said ?? []);
  return messages.slice(0, MAX_MESSAGES).map(formatSentence).join(" ");
}

/**
 * Loads `url`, or reloads the page if it is undefined. The new page shows `response` as a toast.
 * @param {ApiResponse} response
 * @param {string | undefined} url
 */
function navigateWithToast(response, url) {
  sessionStorage.setItem("toast", formatResponse(response));
  if (url) location.assign(url);
  else location.reload();
}

/**
 * Returns the JSON value of `field`. An empty field gives null, which removes its key from the config.
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @param {unknown} previousValue The value from the preceding fields with the same name.
 */
function readField(field, previousValue) {
  const isChecked = field instanceof HTMLInputElement && field.checked;
  if ("list" in field.dataset) {
    return isChecked ? [.../** @type {string[]} */ (previousValue ?? []), field.value] : (previousValue ?? null);
  }
  if (field.type === "radio") return isChecked ? field.value : previousValue;
  if ("optOut" in field.dataset) return isChecked ? false : null;
  if (field.type === "checkbox") return isChecked || null;
  if (field.type === "password") return field.value;
  if (field.value.trim() === "") return null;
  return field.type === "number" || field.name === "minutes" ? Number(field.value) : field.value.trim();
}

/**
 * Merges the visible fields of `form` into its `data-body`. A field named `a.b` sets the key `b` of the object `a`.
 * @param {HTMLFormElement} form
 * @returns {RequestBody}
 */
function buildRequestBody(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of form.querySelectorAll("input, select")) {
    if (!(field instanceof HTMLInputElement || field instanceof HTMLSelectElement)) continue;
    if (field.closest("[hidden]")) continue;
    const [outerKey, innerKey] = field.name.split(".");
    const parent = innerKey ? body[outerKey] : body;
    const key = innerKey ?? outerKey;
    parent[key] = readField(field, parent[key]);
  }
  return body;
}

/**
 * Replaces the content of the dialog's `form` with the guard's message. Submitting it repeats `body` with `force`.
 * @param {HTMLFormElement} form
 * @param {RequestBody} body
 * @param {ApiResponse} response
 */
function showForceConfirmation(form, body, response) {
  const button = form.querySelector("button");
  if (!button) return;
  // The gateway's message names only the first zone that fails the guard.
  const scope = form.dataset.operation === "reset" && !body.zone ? " This overrides the check in every zone." : "";
  const instruction = `Continue only if someone has checked the room.${scope} It is logged.`;
  form.dataset.body = JSON.stringify({ ...body, force: true });
  form.querySelector("p")?.replaceChildren(`${formatResponse(response)} ${instruction}`);
  form.querySelector("label")?.toggleAttribute("hidden", true);
  const cancelButton = form.querySelector("[data-close]");
  if (cancelButton instanceof HTMLElement) cancelButton.focus();
  button.append(" anyway");
  button.disabled = true;
  setTimeout(() => button.removeAttribute("disabled"), FORCE_DELAY_MS);
}

/** @param {HTMLFormElement} form */
async function submitForm(form) {
  const button = form.querySelector("button");
  const output = form.querySelector("output");
  const { operation = "", body: initialBody, redirect } = form.dataset;
  if (button?.ariaBusy) return;
  button?.setAttribute("aria-busy", "true");
  output?.replaceChildren();
  const body = buildRequestBody(form);
  const response = await postRequest(operation, body);
  button?.removeAttribute("aria-busy");
  const dialog = form.closest("dialog");
  // The dialog may have been reopened for another action while the request was pending.
  const isSameAction = form.dataset.operation === operation && form.dataset.body === initialBody;
  if (dialog && isSameAction && GUARD_CODES.includes(response.code ?? "")) {
    showForceConfirmation(form, body, response);
  } else if (response.error) {
    output?.replaceChildren(formatResponse(response));
  } else if (response.secret) {
    output?.replaceChildren(`Copy it now, as it is never shown again: ${response.secret}`);
  } else if (!dialog || operation === "accounts") {
    navigateWithToast(response, redirect);
  } else if (operation === "setup") {
    navigateWithToast(response, "/setup");
  } else {
    dialog.close();
    showToast(formatResponse(response));
  }
}

/**
 * Opens the confirmation dialog for `button`, or posts its request directly if it has no confirmation text.
 * @param {HTMLButtonElement} button
 */
async function runAction(button) {
  const { operation = "", body = "{}", confirmation, durations = "[]" } = button.dataset;
  const dialog = document.querySelector("dialog");
  const form = dialog?.querySelector("form");
  if (!confirmation || !dialog || !form) {
    showToast(formatResponse(await postRequest(operation, JSON.parse(body))));
    return;
  }
  Object.assign(form.dataset, { operation, body });
  /** @type {[minutes: number, label: string][]} */
  const choices = JSON.parse(durations);
  const options = choices.map(([minutes, label]) => new Option(label, String(minutes)));
  form.querySelector("h2")?.replaceChildren(`${button.ariaLabel}?`);
  form.querySelector("p")?.replaceChildren(confirmation);
  form.querySelector("label")?.toggleAttribute("hidden", options.length === 0);
  form.querySelector("select")?.replaceChildren(...options);
  form.querySelector("output")?.replaceChildren();
  form.querySelector("button")?.replaceChildren(button.textContent);
  dialog.showModal();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) submitForm(event.target);
});

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) return;
  if ("close" in button.dataset) button.closest("dialog")?.close();
  else if ("operation" in button.dataset) runAction(button);
});

showToast(sessionStorage.getItem("toast") ?? "");
sessionStorage.removeItem("toast");
