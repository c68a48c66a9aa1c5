// The form for a comment or a reply. Its fields mirror the stored draft and the stored name.

import { createElement, setText } from "./dom.js";
import { readDraft, writeDraft } from "./drafts.js";
import { setListener } from "./listeners.js";
import { isInMemoryOnly, readItem, writeItem } from "./storage.js";

/** @import { Draft, DraftTarget } from "./drafts.js" */
/** @import { Status } from "./server.js" */
/** @typedef {(draft: Draft, author: string, status?: Status) => Promise<void>} SendDraft */

const MAX_COMMENT_BYTES = 20_000;
const MAX_NAME_BYTES = 100;
const NAME_KEY = "name";

/**
 * Returns an error message if `value` exceeds `maxBytes` in UTF-8, and otherwise an empty string.
 * @param {string} fieldName
 * @param {string} value
 * @param {number} maxBytes
 */
function validateLength(fieldName, value, maxBytes) {
  const byteCount = new TextEncoder().encode(value.trim()).length;
  if (byteCount <= maxBytes) return "";
  const [actual, limit] = [byteCount, maxBytes].map((count) => count.toLocaleString("en"));
  return `The ${fieldName} has ${actual} bytes, and the limit is ${limit}. Shorten it to send it.`;
}

/**
 * @param {"Comment" | "Reply"} label
 * @param {DraftTarget} target
 * @param {SendDraft} sendDraft
 * @param {Node} secondaryButton
 */
export function createComposer(label, target, sendDraft, secondaryButton) {
  const placeholder = label === "Reply" ? "Reply…" : "What should change?";
  // Neither field has a `maxLength`, which would truncate a paste without notice.
  const bodyField = createElement("textarea", { ariaLabel: label, placeholder, rows: 2 });
  const nameField = createElement("input", { ariaLabel: "Your name", placeholder: "Your name" });
  const alert = createElement("p", { className: "error", role: "alert" });
  const submitButton = createElement("button", "primary", label === "Reply" ? label : "Send");
  const form = createElement("form", {}, bodyField, alert, createElement("div", "row", nameField, secondaryButton, submitButton));
  let submitError = "";

  function getLengthError() {
    return validateLength("comment", bodyField.value, MAX_COMMENT_BYTES) || validateLength("name", nameField.value, MAX_NAME_BYTES);
  }

  function update() {
    const { body } = readDraft(target);
    const name = readItem(NAME_KEY) ?? "";
    if (bodyField.value !== body) bodyField.value = body;
    if (nameField.value !== name) nameField.value = name;
    const isUnsaved = body && isInMemoryOnly(target.key);
    const storageWarning = isUnsaved ? "Browser storage is full or disabled. Send this text before you reload." : "";
    setText(alert, getLengthError() || submitError || storageWarning);
  }

  /** @param {Status} [status] The thread's new status. The body is optional with it. */
  async function submit(status) {
    update();
    if (form.ariaBusy === "true" || getLengthError()) return;
    const author = nameField.value.trim();
    if (!status && !bodyField.value.trim()) {
      submitError = "The comment is empty. Enter its text.";
      bodyField.focus();
    } else if (!author) {
      submitError = "The name is empty. Enter your name.";
      nameField.focus();
    } else {
      submitError = "";
      form.ariaBusy = "true";
      update();
      await sendDraft(readDraft(target), author, status).catch((error) => {
        submitError = bodyField.value ? `${error.message} Your text is kept.` : error.message;
      });
      form.ariaBusy = "false";
    }
    update();
  }

  setListener(bodyField, "input", () => writeDraft(target, bodyField.value));
  setListener(nameField, "input", () => writeItem(NAME_KEY, nameField.value));
  setListener(form, "input", () => {
    submitError = "";
    update();
  });
  setListener(form, "keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) submit();
  });
  // `submit` is not a composed event, so it stays inside the shadow root.
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return { form, update, submit };
}
