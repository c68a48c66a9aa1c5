// The pins of the current route: one for each unresolved thread, and one for each draft of a new thread.

import { createButton, createElement, createIcon, setLengths } from "./dom.js";
import { createReplyTarget } from "./drafts.js";
import { findPinPosition } from "./layout.js";
import { findElement } from "./locator.js";
import { isCurrentRoute } from "./route.js";
import { STATUS_LABELS } from "./server.js";

/** @import { Draft, DraftTarget } from "./drafts.js" */
/** @import { Review } from "./review.js" */
/** @import { Thread } from "./server.js" */

/** @param {Review} review */
export function createPins(review) {
  const container = createElement("div");
  /** @type {Map<string, HTMLElement>} */
  const pinsByKey = new Map();
  /** Scrolling repositions pins without searching the page again. @type {Map<string, Element | undefined>} */
  const elementCache = new Map();

  /** @param {DraftTarget} target */
  function getElement(target) {
    if (!elementCache.has(target.key)) elementCache.set(target.key, findElement(review.findThread(target.threadId) ?? target.anchor));
    return elementCache.get(target.key);
  }

  /**
   * @param {DraftTarget} target
   * @param {Thread | undefined} thread
   * @param {number} stackIndex
   */
  function renderPin(target, thread, stackIndex) {
    const toggleCard = () => (review.target?.key === target.key ? review.close() : review.open(target));
    const pin = pinsByKey.get(target.key) ?? container.appendChild(createButton("", toggleCard));
    pinsByKey.set(target.key, pin);
    const className = `pin ${thread?.status ?? "draft"}`;
    if (pin.className !== className) pin.replaceChildren(thread ? `${thread.id}` : createIcon("draft"));
    pin.className = className;
    pin.ariaLabel = thread ? `${thread.ref}, ${STATUS_LABELS[thread.status]}` : "Draft";
    pin.ariaExpanded = `${review.target?.key === target.key}`;
    const position = findPinPosition(getElement(target), stackIndex);
    pin.hidden = !position;
    if (position) setLengths(pin, position);
  }

  /** @param {Draft[]} drafts */
  function render(drafts) {
    const threads = review.threads.filter(({ id, status }) => status !== "resolved" || id === review.target?.threadId);
    const threadDrafts = drafts.filter(({ threadId }) => !review.findThread(threadId));
    const targets = [...threads.map(createReplyTarget).reverse(), ...threadDrafts].filter(({ anchor }) => isCurrentRoute(anchor.route));
    for (const [key, pin] of pinsByKey) {
      if (targets.some((target) => target.key === key)) continue;
      pinsByKey.delete(key);
      pin.remove();
    }
    /** @type {Map<Element | undefined, number>} */
    const pinCounts = new Map();
    for (const target of targets) {
      const stackIndex = pinCounts.get(getElement(target)) ?? 0;
      pinCounts.set(getElement(target), stackIndex + 1);
      renderPin(target, review.findThread(target.threadId), stackIndex);
    }
  }
  return { container, render, getElement, clearCache: () => elementCache.clear() };
}
