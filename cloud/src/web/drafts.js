// Keeps the text of a thread's reply form in the origin's storage until the server has stored it, and
// submits the form without leaving the page, so that a failure leaves the text where it was typed.

const DRAFT_PREFIX = "portzero-draft:";
const initializedForms = new WeakSet();

/** Calls `operation` with the storage, which may be disabled or full. */
function accessStorage(operation) {
  try {
    return operation(localStorage);
  } catch {
    return null;
  }
}

/** The request id is part of the draft, so that sending it again after a lost response adds nothing. */
function saveDraft(form) {
  const { body, request_id: requestId } = form.elements;
  const key = DRAFT_PREFIX + form.dataset.draft;
  const draft = JSON.stringify({ body: body.value, requestId: requestId.value });
  accessStorage((storage) => (body.value ? storage.setItem(key, draft) : storage.removeItem(key)));
}

function restoreDraft(form) {
  const key = DRAFT_PREFIX + form.dataset.draft;
  const draft = accessStorage((storage) => JSON.parse(storage.getItem(key)));
  if (!draft || form.elements.body.value) return;
  form.elements.body.value = draft.body;
  form.elements.request_id.value = draft.requestId;
}

function showFailure(form, ...content) {
  const notice = form.querySelector("[role=alert]");
  notice.replaceChildren(...content);
  notice.hidden = false;
}

async function submitReply(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  // `session.js` defines this on the local server, where the session is not a cookie.
  const send = window.fetchWithSession ?? fetch;
  const response = await send(form.action, { method: "POST", body, signal: AbortSignal.timeout(30_000) });
  // A proxy's redirect to its own sign-in page leads elsewhere.
  if (response.redirected && response.url === form.action) {
    form.elements.body.value = "";
    saveDraft(form);
    history.replaceState(null, "", "#reply");
    location.reload();
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const cause = page.querySelector("main [role=alert], main section h1");
  if (cause) showFailure(form, ...cause.childNodes);
  else showFailure(form, `The server responded with status ${response.status}. Send your reply again later.`);
}

function initializeForm() {
  const form = document.querySelector("form[data-draft]");
  if (!form || initializedForms.has(form)) return;
  initializedForms.add(form);
  restoreDraft(form);
  form.addEventListener("input", () => saveDraft(form));
  // Another tab on the same thread may have replaced the draft since the last input.
  addEventListener("pagehide", () => form.isConnected && form.elements.body.value && saveDraft(form));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    form.inert = true;
    submitReply(form, event.submitter)
      .catch(() => showFailure(form, "The server cannot be reached. Send your reply again when it is back."))
      .finally(() => (form.inert = false));
  });
}

// `session.js` replaces the body instead of loading a new document.
new MutationObserver(initializeForm).observe(document.documentElement, { childList: true });
initializeForm();
