// Keeps the local server's session in the origin's storage, and sends it as a header. A cookie would go to
// every port of the host, other users' ports included.
//
// A navigation cannot carry a header, so the server redirects it to the sign-in page. That page runs this
// script, which fetches the requested page and displays it. It submits forms in the same way.

const STORAGE_KEY = "portzero-session";

function fetchWithSession(url, options) {
  const headers = { authorization: `Bearer ${localStorage.getItem(STORAGE_KEY)}` };
  // The mode keeps the token from another origin, whatever `next` or a redirect names.
  return fetch(url, { ...options, headers, mode: "same-origin" });
}

/** Fetches `url` with the session and displays the result. */
async function loadPage(url, options) {
  const response = await fetchWithSession(url, options);
  if (!response.headers.get("content-type")?.startsWith("text/html")) {
    throw new Error(`${url} answered ${response.status} without a page`);
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const newToken = page.querySelector("[data-session]")?.dataset.session;
  if (newToken) return startSession(newToken);

  const target = new URL(response.url);
  if (!response.redirected) target.hash = new URL(url, location.href).hash;
  if (!options) history.replaceState(null, "", target);
  const isNewPath = Boolean(options) && response.redirected && target.pathname !== location.pathname;
  if (isNewPath) history.pushState(null, "", target);

  document.title = page.title;
  document.body.replaceWith(page.body);
  document.documentElement.hidden = false;
  if (target.hash) document.getElementById(target.hash.slice(1))?.scrollIntoView();
  else if (isNewPath || !response.redirected) scrollTo(0, 0);
}

async function startSession(token) {
  localStorage.setItem(STORAGE_KEY, token);
  await loadPage("/");
}

function showError(error) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  notice.textContent = `The request failed: ${error.message}. Run "portzero open --server" to sign in again.`;
  document.querySelector("main").prepend(notice);
  document.documentElement.hidden = false;
  notice.scrollIntoView();
}

async function resumeSession(newToken) {
  if (!newToken && !localStorage.getItem(STORAGE_KEY)) return;
  document.documentElement.hidden = true;
  if (newToken) await startSession(newToken);
  else await loadPage((new URLSearchParams(location.search).get("next") ?? "/") + location.hash);
}

document.addEventListener("submit", (event) => {
  // Attributes, because a control named "action" hides the form's property.
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.pathname;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  // Prevents a second submission while this one is in flight.
  form.inert = true;
  loadPage(url, { method: "POST", body })
    .catch(showError)
    .finally(() => (form.inert = false));
});
addEventListener("popstate", () => loadPage(location.href).catch(showError));
resumeSession(document.currentScript.dataset.session).catch(showError);
