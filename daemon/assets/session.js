// The credential of a browser whose socket does not identify it as the owner's. It is kept in the origin's
// storage, which unlike a cookie is not shared with the host's other ports.

const STORAGE_KEY = "portzero-session";

/** Used when the browser denies access to storage. @type {string | null} */
let unstoredToken = null;

/** @type {() => string | null} */
function loadToken() {
  try {
    return unstoredToken ?? localStorage.getItem(STORAGE_KEY);
  } catch {
    return null;
  }
}

/** @param {string} token */
function storeToken(token) {
  try {
    localStorage.setItem(STORAGE_KEY, token);
  } catch {
    unstoredToken = token;
  }
}

/** Exchanges the ticket in the page's URL, if there is one, for a session token. */
async function redeemTicket() {
  const ticket = new URLSearchParams(location.search).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", `/${location.hash}`);
  const response = await fetch("/api/session", { method: "POST", headers: { authorization: `Bearer ${ticket}` } });
  if (response.ok) storeToken(await response.text());
}

// A failure shows as the refusal or the outage of the next request.
const redemption = redeemTicket().catch(() => {});

/** @type {() => Promise<Record<string, string>>} */
export async function getSessionHeaders() {
  await redemption;
  const token = loadToken();
  return token ? { authorization: `Bearer ${token}` } : /** @type {Record<string, string>} */ ({});
}
