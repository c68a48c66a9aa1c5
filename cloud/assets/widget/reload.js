// Reopens the card after a page load, and records what is typed until the widget has rendered.

import { appendToDraft, readDraft, writeDraft } from "./drafts.js";
import { getCurrentRoute } from "./route.js";
import { STORAGE_PREFIX, restoreRemovedItems } from "./storage.js";

/** @import { DraftTarget } from "./drafts.js" */
/** @import { FocusGuard } from "./focus.js" */
/** @import { Review } from "./review.js" */
/** @typedef {{target: DraftTarget, route?: string, isWriting?: boolean}} SavedView With `route`, for that page only. */

const VIEW_KEY = `${STORAGE_PREFIX}view`;

/** @returns {SavedView | undefined} */
function takeSavedView() {
  try {
    const view = JSON.parse(sessionStorage.getItem(VIEW_KEY) ?? "");
    sessionStorage.removeItem(VIEW_KEY);
    return !view.route || view.route === getCurrentRoute() ? view : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {Review} review
 * @param {FocusGuard} focusGuard
 */
export function createViewRestorer(review, focusGuard) {
  let pendingView = takeSavedView();

  addEventListener("pagehide", () => {
    restoreRemovedItems();
    let view = pendingView;
    if (review.navigationTarget) view = { target: review.navigationTarget };
    else if (review.target) view = { target: review.target, route: getCurrentRoute(), isWriting: focusGuard.isWriting() };
    review.navigationTarget = undefined;
    try {
      if (view) sessionStorage.setItem(VIEW_KEY, JSON.stringify(view));
    } catch {
      // The card stays closed after the page load. Its draft is in the list.
    }
  });

  /**
   * Applies a keydown or paste to the end of the draft. Returns whether it consumed `event`.
   * @param {Event} event
   */
  function recordInput(event) {
    if (!pendingView?.isWriting) return false;
    const { target } = pendingView;
    if (event instanceof ClipboardEvent && event.type === "paste") {
      appendToDraft(target, event.clipboardData?.getData("text/plain").replace(/\r\n?/g, "\n") ?? "");
      return true;
    }
    if (!(event instanceof KeyboardEvent) || event.metaKey || (event.ctrlKey && !event.altKey)) return false;
    if (event.key === "Escape") pendingView = undefined;
    else if (event.key === "Backspace") writeDraft(target, [...readDraft(target).body].slice(0, -1).join(""));
    else if (event.key === "Enter") appendToDraft(target, "\n");
    else if ([...event.key].length === 1) appendToDraft(target, event.key);
    else return false;
    return true;
  }

  function restoreView() {
    const view = pendingView;
    pendingView = undefined;
    if (view && !review.card && !review.isPicking) review.open(view.target, view.isWriting);
  }
  return { isRecording: () => Boolean(pendingView?.isWriting), recordInput, restoreView };
}
