// Positions pins, the outline and the card relative to page elements.

import { clamp, setLengths } from "./dom.js";
import { findUnrelatedElementAt, getBounds, getClipRect, intersectRects, isOnOverlay } from "./geometry.js";

const MARGIN = 12;
const PIN_SIZE = 28;
const PIN_SPACING = 30;
const PIN_OVERLAP = 4;

/**
 * Returns a position on the right edge of `element` that is neither clipped nor occluded, if there is one.
 * @param {Element | undefined} element
 * @param {number} stackIndex The number of pins that `element` already has.
 */
export function findPinPosition(element, stackIndex) {
  const bounds = getBounds(element);
  if (!element || !bounds || bounds.bottom < 0 || bounds.top > innerHeight) return undefined;
  const clipRect = getClipRect(element);
  const visible = intersectRects(bounds, clipRect);
  if (!visible.width || !visible.height) return undefined;
  // Further pins go to the right, away from the element, until they reach the edge.
  const maxLeft = clipRect.right - PIN_SIZE - MARGIN;
  const firstLeft = Math.min(visible.right - PIN_OVERLAP, maxLeft);
  const rightSlotCount = Math.floor((maxLeft - firstLeft) / PIN_SPACING);
  const left = firstLeft + PIN_SPACING * (stackIndex <= rightSlotCount ? stackIndex : rightSlotCount - stackIndex);
  const probeX = visible.right - Math.min(visible.width / 2, MARGIN);
  const inset = Math.min(visible.height / 2, PIN_OVERLAP);
  for (const probeY of [visible.top + inset, visible.top + visible.height / 2, visible.bottom - inset]) {
    if (findUnrelatedElementAt(element, probeX, probeY)) continue;
    for (const preferredTop of [probeY - PIN_SIZE, probeY]) {
      const top = clamp(preferredTop, clipRect.top + 2, clipRect.bottom - PIN_SIZE - 2);
      if (!isOnOverlay(element, probeX, top)) return { left: Math.max(left, 2), top };
    }
  }
  return undefined;
}

/**
 * @param {HTMLElement} outline
 * @param {Element | undefined} element
 */
export function positionOutline(outline, element) {
  const bounds = getBounds(element);
  outline.hidden = !findPinPosition(element, 0);
  if (!element || !bounds) return;
  const { left, top, width, height } = intersectRects(bounds, getClipRect(element));
  setLengths(outline, { left, top, width, height });
}

/**
 * Positions `card` beside `element` if there is room, and else below or above it. Without one, by the toolbar.
 * @param {HTMLElement} card
 * @param {Element | undefined} element
 * @param {DOMRect} toolbarBounds
 */
export function positionCard(card, element, toolbarBounds) {
  const bounds = getBounds(element);
  // On a phone, the card is a sheet on the half of the screen that does not contain the element, and stays there.
  card.dataset.edge ??= bounds && bounds.top > innerHeight / 2 && bounds.top < innerHeight ? "top" : "bottom";
  card.dataset.side ??= bounds && bounds.left > innerWidth / 2 ? "left" : "right";
  if (bounds && !card.style.getPropertyValue("--above")) setLengths(card, { "--above": bounds.top - PIN_SIZE });
  // An on-screen keyboard covers the bottom of the page without resizing it.
  const viewportTop = visualViewport?.offsetTop ?? 0;
  const keyboardHeight = visualViewport ? Math.max(0, innerHeight - visualViewport.height - viewportTop) : 0;
  setLengths(card, { "--covered": keyboardHeight, "--viewport-top": viewportTop });
  // If the app removes the element, as when a menu closes, the card stays where the reviewer is typing.
  if (!bounds && card.dataset.position) {
    const [x, y] = card.dataset.position.split(",").map(Number);
    setCardPosition(card, x, y);
    return;
  }

  const { offsetWidth: width, offsetHeight: height } = card;
  const isToolbarAtBottom = toolbarBounds.top > innerHeight / 2;
  const maxY = (isToolbarAtBottom && toolbarBounds.bottom > innerHeight - 80 ? toolbarBounds.top : innerHeight) - height - MARGIN;
  if (!bounds) {
    setCardPosition(card, toolbarBounds.right - width, isToolbarAtBottom ? toolbarBounds.top - height - MARGIN : toolbarBounds.bottom + MARGIN);
    return;
  }
  let x = bounds.right + PIN_SIZE + MARGIN;
  let y = bounds.top - PIN_SIZE;
  if (x + width + MARGIN > document.documentElement.clientWidth) x = bounds.left - width - MARGIN;
  if (x < MARGIN) {
    x = bounds.left;
    y = bounds.bottom + MARGIN <= maxY ? bounds.bottom + MARGIN : bounds.top - height - PIN_SIZE;
  }
  card.dataset.position = `${x},${Math.min(y, maxY)}`;
  setCardPosition(card, x, Math.min(y, maxY));
}

/**
 * @param {HTMLElement} card
 * @param {number} x
 * @param {number} y
 */
function setCardPosition(card, x, y) {
  setLengths(card, {
    "--x": clamp(x, MARGIN, document.documentElement.clientWidth - card.offsetWidth - MARGIN),
    "--y": clamp(y, MARGIN, innerHeight - card.offsetHeight - MARGIN),
  });
}

/**
 * Scrolls `element` into view. On a phone the card takes half of the screen, so it must not be in the middle.
 * @param {Element | undefined} element
 */
export function revealElement(element) {
  if (!element) return;
  const maxTop = innerHeight * (matchMedia("(max-width: 560px)").matches ? 0.35 : 0.9);
  const isVisible = Boolean(findPinPosition(element, 0));
  if (isVisible && element.getBoundingClientRect().top < maxTop) return;
  // Many menus and dialogs close when the page scrolls.
  if (isVisible && element.closest("dialog, [popover], [role=dialog], [role=menu], [role=listbox]")) return;
  element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  scrollBy({ top: element.getBoundingClientRect().top - innerHeight / 4, behavior: "instant" });
}
