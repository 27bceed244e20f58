// Stores the time zone, unit and theme in cookies, because the gateway renders the pages.

const COOKIE_MAX_AGE_S = 365 * 24 * 3600;

/**
 * @param {string} name
 * @param {string} value
 */
function setCookie(name, value) {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs HTTPS
  document.cookie = `${name}=${value}; Max-Age=${COOKIE_MAX_AGE_S}; Path=/; SameSite=Lax`;
}

const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const hasTimeZoneCookie = () => document.cookie.split("; ").includes(`zone=${timeZone}`);
if (!hasTimeZoneCookie()) {
  setCookie("zone", timeZone);
  // The incident pages show static times. The second check prevents a reload loop when cookies are blocked.
  if (hasTimeZoneCookie() && location.pathname.startsWith("/incident")) location.reload();
}

for (const select of document.querySelectorAll("footer select")) {
  select.addEventListener("change", () => {
    if (!(select instanceof HTMLSelectElement)) return;
    setCookie(select.dataset.cookie ?? "", select.value);
    location.reload();
  });
}
