// Hides input from the app: all events in the widget, and all events in the page while it is blocked.
// The widget's script runs before the app's, so its capture listeners on `window` precede every other listener.
// Stopping propagation leaves default actions intact: typing, IME, paste, selection and scrolling.

import { callListeners } from "./listeners.js";

/** @import { FocusGuard } from "./focus.js" */

const POINTER_PHASES = ["down", "up", "move", "over", "out", "enter", "leave"];
/** Default actions that would activate, focus or edit a page element. */
const CANCELED_EVENTS = ["mousedown", "click", "auxclick", "dblclick", "beforeinput", "paste", "cut", "drop"];
/** A listener for these that is not passive delays scrolling. */
const PASSIVE_EVENTS = ["wheel", "touchstart", "touchmove", "touchend", "touchcancel"];
const PAGE_EVENTS = [
  ...POINTER_PHASES.flatMap((phase) => [`pointer${phase}`, `mouse${phase}`]),
  ...CANCELED_EVENTS,
  ...PASSIVE_EVENTS,
  ...["pointercancel", "contextmenu", "keypress", "copy", "dragenter", "dragover", "dragleave"],
];
const WIDGET_ONLY_EVENTS = [
  ...["input", "textInput", "compositionstart", "compositionupdate", "compositionend", "select", "selectstart"],
  ...["gotpointercapture", "lostpointercapture", "dragstart", "drag", "dragend"],
];

/**
 * @param {ShadowRoot} root
 * @param {FocusGuard} focusGuard
 * @param {object} handlers
 * @param {() => boolean} handlers.isModal Whether a click on the page is blocked too.
 * @param {(event: KeyboardEvent) => boolean} handlers.handleShortcut Returns whether it consumed the keydown.
 * @param {(event: Event) => void} handlers.handleBlockedEvent Receives the page's events that the app does not.
 */
export function isolateInput(root, focusGuard, { isModal, handleShortcut, handleBlockedEvent }) {
  /** For each key that is down, whether the app received its keydown. @type {Map<string, boolean>} */
  const deliveredByKeyCode = new Map();

  /** @param {Event} event */
  function handleEvent(event) {
    if (event.target === root.host) {
      event.stopImmediatePropagation();
      if (event.type === "input") focusGuard.recordFocus();
      callListeners(event, /** @type {Node} */ (event.composedPath()[0]));
      return;
    }
    if (!event.isTrusted || WIDGET_ONLY_EVENTS.includes(event.type)) return;
    if (event.type === "pointerdown" && !isModal()) focusGuard.releaseFocus();
    if (!focusGuard.isPageBlocked()) return;
    event.stopImmediatePropagation();
    if (CANCELED_EVENTS.includes(event.type)) event.preventDefault();
    handleBlockedEvent(event);
  }

  /** @param {KeyboardEvent} event */
  function handleKeyDown(event) {
    if (!event.isTrusted && event.target !== root.host) return;
    const isForWidget = event.target === root.host || focusGuard.isPageBlocked();
    // A key that closed a card can still be down, and its auto-repeat would act on the page.
    const isLeftoverRepeat = !isForWidget && event.repeat && deliveredByKeyCode.get(event.code) === false;
    // The default action of a keydown applies to the element that has the focus after it.
    // A field in a dialog that has just closed keeps the focus, but accepts no text.
    if (isForWidget && (event.target !== root.host || !root.activeElement?.getClientRects().length)) focusGuard.reclaimFocus();
    const isConsumed = isLeftoverRepeat || handleShortcut(event);
    deliveredByKeyCode.set(event.code, !isForWidget && !isConsumed);
    if (isForWidget || isConsumed) event.stopImmediatePropagation();
    if (isConsumed) {
      event.preventDefault();
    } else if (isForWidget) {
      if (event.key === "Tab") focusGuard.wrapTabFocus(event);
      callListeners(event, root.activeElement);
    }
  }

  /** @param {KeyboardEvent} event Follows its keydown, so that no key appears stuck to the app. */
  function handleKeyUp(event) {
    const isDelivered = deliveredByKeyCode.get(event.code) ?? !(event.target === root.host || focusGuard.isPageBlocked());
    deliveredByKeyCode.delete(event.code);
    if (!isDelivered) event.stopImmediatePropagation();
  }

  for (const type of new Set([...PAGE_EVENTS, ...WIDGET_ONLY_EVENTS])) {
    addEventListener(type, handleEvent, { capture: true, passive: PASSIVE_EVENTS.includes(type) });
  }
  addEventListener("keydown", handleKeyDown, true);
  addEventListener("keyup", handleKeyUp, true);
  addEventListener("selectionchange", (event) => root.activeElement && event.stopImmediatePropagation(), true);
}
