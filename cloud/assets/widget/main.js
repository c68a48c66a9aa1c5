// Assembles the widget, and renders it whenever the page or the reviewer's state changes.

import { createElement, setText } from "./dom.js";
import { listDrafts, removeExpiredTombstones } from "./drafts.js";
import { FocusGuard } from "./focus.js";
import { isolateInput } from "./isolation.js";
import { createLayer } from "./layer.js";
import { positionCard, positionOutline, revealElement } from "./layout.js";
import { handlePickerKey, handlePickerPointer } from "./picker.js";
import { createPins } from "./pins.js";
import { createViewRestorer } from "./reload.js";
import { Review } from "./review.js";
import { STORAGE_PREFIX } from "./storage.js";
import { createToolbar } from "./toolbar.js";
import { watchPage } from "./watcher.js";

const POLL_INTERVAL_MS = 5000;
/** A streamed page that stays open never fires `load`. */
const LOAD_TIMEOUT_MS = 5000;

/** @param {string} style */
export function startWidget(style) {
  // Hydration must find the document as the app's server wrote it.
  document.currentScript?.remove();
  if (window.top !== window) return;

  const { root, container, mount } = createLayer(style);
  const review = new Review(render);
  const isModal = () => review.isPicking || review.isNewComment || viewRestorer.isRecording();
  const focusGuard = new FocusGuard(root, isModal, render);
  const viewRestorer = createViewRestorer(review, focusGuard);
  const toolbar = createToolbar(review);
  const pins = createPins(review);
  const hintText = createElement("span");
  const keyHints = createElement("span", "keys");
  for (const [key, action] of [["↑↓", "move"], ["Enter", "choose"], ["Esc", "cancel"]]) {
    keyHints.append(createElement("kbd", {}, key), ` ${action} `);
  }
  const hint = createElement("p", { className: "hint", role: "status" }, hintText, keyHints);
  const outline = createElement("div", "outline");
  const cardSlot = createElement("div");
  container.append(outline, pins.container, toolbar.node, toolbar.showButton, cardSlot, hint);
  let isPageLoaded = false;
  let wasPicking = false;
  /** The card during which a click on the page was blocked. @type {unknown} */
  let blockingCard;
  /** The card whose element has been scrolled into view. @type {unknown} */
  let revealedCard;

  /** Shows the current card, and moves the focus if the card or the picking mode changed. */
  function renderCard() {
    const card = review.card?.node ?? null;
    review.card?.update(review.target && pins.getElement(review.target));
    if (cardSlot.firstChild === card && wasPicking === review.isPicking) return;
    const hadFocus = Boolean(root.activeElement);
    wasPicking = review.isPicking;
    cardSlot.replaceChildren(...(card ? [card] : []));
    if (card) (review.isNewComment ? card.querySelector("textarea") : card)?.focus({ preventScroll: true });
    else if (review.isPicking || (hadFocus && !focusGuard.returnFocus())) toolbar.pickButton.focus({ preventScroll: true });
  }

  function render() {
    if (!isPageLoaded) return;
    if (mount()) focusGuard.restoreFocus();
    const drafts = listDrafts();
    toolbar.render(drafts.length);
    renderCard();
    // The browser's light dismiss cannot be canceled. A click on the layer counts as inside its mount point.
    const hasLightDismiss = Boolean(root.host.parentElement?.matches("[popover], [closedby=any]"));
    container.classList.toggle("captures-pointer", review.isNewComment && hasLightDismiss);
    pins.container.hidden = toolbar.node.hidden;
    pins.render(drafts);
    hint.hidden = !review.isPicking && !(review.card && review.card === blockingCard);
    keyHints.hidden = !review.isPicking;
    setText(hintText, review.isPicking ? "Choose what to comment on" : "Close the comment to use the page");
    const highlighted = review.highlightedElement?.isConnected ? review.highlightedElement : undefined;
    const element = highlighted ?? (review.target && pins.getElement(review.target));
    // After a navigation, the app may render the element later than the card opens.
    if (element?.getClientRects().length && review.card && review.card !== revealedCard) {
      revealedCard = review.card;
      revealElement(element);
    }
    positionOutline(outline, element);
    if (review.card) positionCard(review.card.node, element, toolbar.node.getBoundingClientRect());
  }

  /** @param {KeyboardEvent} event */
  function handleShortcut(event) {
    if (event.isComposing) return false;
    if (viewRestorer.recordInput(event) || (review.isPicking && handlePickerKey(review, event))) return true;
    const [target] = event.composedPath();
    const isTyping = target instanceof HTMLElement && (target.isContentEditable || target.matches("input, textarea"));
    const isAltC = event.code === "KeyC" && event.altKey && !event.ctrlKey && !isTyping;
    if (event.key === "Escape" && (review.card || review.isPicking)) review.close();
    else if (isAltC && event.shiftKey) toolbar.toggleHidden();
    else if (isAltC) review.togglePicking();
    else return false;
    return true;
  }

  /** @param {Event} event */
  function handleBlockedEvent(event) {
    if (review.isPicking) handlePickerPointer(review, event);
    else if (event.type === "click") blockingCard = review.card;
    else viewRestorer.recordInput(event);
  }

  async function showWidget() {
    isPageLoaded = true;
    removeExpiredTombstones();
    render();
    watchPage(render, pins.clearCache);
    setInterval(() => document.hidden || review.refresh(), POLL_INTERVAL_MS);
    document.addEventListener("visibilitychange", () => document.hidden || review.refresh());
    await review.refresh();
    viewRestorer.restoreView();
  }

  isolateInput(root, focusGuard, { isModal, handleShortcut, handleBlockedEvent });
  addEventListener("storage", (event) => {
    if (!event.key?.startsWith(STORAGE_PREFIX)) return;
    event.stopImmediatePropagation();
    render();
  }, true);
  const loaded = new Promise((resolve) => addEventListener("load", resolve));
  Promise.race([loaded, new Promise((resolve) => setTimeout(resolve, LOAD_TIMEOUT_MS))]).then(() => setTimeout(showWidget));
}
