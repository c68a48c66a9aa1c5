// The client of the server's API under /.portzero/.

/**
 * @typedef {"open" | "fix_proposed" | "resolved"} Status
 * @typedef {{route: string, selector: string, text: string, viewport?: string}} Anchor
 * @typedef {{author: string, is_member: boolean, body: string, created_at: string}} ThreadComment
 * @typedef {{author: string, commit: string, summary: string, created_at: string}} Fix
 * @typedef {{author: string, is_member: boolean, status: Status, created_at: string}} StatusChange
 * @typedef {Anchor & {id: number, ref: string, status: Status, comments: ThreadComment[], fixes: Fix[],
 *   status_changes: StatusChange[]}} Thread
 */

export const STATUS_LABELS = { open: "Open", fix_proposed: "Fix proposed", resolved: "Resolved" };
const REQUEST_TIMEOUT_MS = 30_000;
// Captured before the app's code runs, which may wrap `fetch` to mock or trace it.
const nativeFetch = window.fetch.bind(window);

/**
 * @param {Response} response
 * @param {string} body
 */
function getErrorMessage(response, body) {
  const edgeError = response.headers.get("x-pz-error");
  if (edgeError === "link_required") {
    return "The share link has expired or was replaced. Open the current link in another tab, then send again.";
  }
  if (edgeError) return body.trim();
  if (response.headers.get("content-type") !== "application/json") return `The server returned status ${response.status}. Try again.`;
  const { message, fix } = JSON.parse(body);
  return `${message} ${fix}`;
}

/**
 * Sends a GET request, or a POST request if there is `input`. An error's message is written for the reviewer.
 * @param {string} path Relative to /.portzero/threads.
 * @param {object} [input]
 */
export async function requestThreads(path, input) {
  /** @type {RequestInit} */
  const options = { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
  if (input) {
    // The server rejects JSON with an unpaired surrogate.
    const body = JSON.stringify(input, (_, value) => value?.toWellFormed?.() ?? value);
    Object.assign(options, { method: "POST", headers: { "content-type": "application/json" }, body });
  }
  let response;
  let responseBody;
  try {
    response = await nativeFetch(`${location.origin}/.portzero/threads${path}`, options);
    responseBody = await response.text();
  } catch {
    throw new Error("The server cannot be reached. Try again.");
  }
  if (!response.ok) throw new Error(getErrorMessage(response, responseBody));
  return JSON.parse(responseBody);
}
