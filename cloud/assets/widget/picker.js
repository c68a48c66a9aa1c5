// Chooses the element to comment on, by pointer or by keyboard.

import { getClipRect, intersectRects } from "./geometry.js";
import { CONTROLS } from "./text.js";

/** @import { Review } from "./review.js" */

const NAVIGABLE_ELEMENTS = "h1, h2, h3, h4, p, li, a, button, input, select, textarea, img, svg, td, th, label, summary, [role]";

/** @param {Element} element */
function hasArea(element) {
  const { width, height } = element.getBoundingClientRect();
  return width > 1 && height > 1;
}

/**
 * Up and down move in document order. Left moves to the parent, and right to the first child.
 * @param {Element | undefined} current
 * @param {string} key
 */
function findAdjacentElement(current, key) {
  if (key === "ArrowLeft") return current === document.body ? current : current?.parentElement;
  if (key === "ArrowRight") return [...(current?.children ?? [])].find(hasArea);
  const elements = [...document.querySelectorAll(NAVIGABLE_ELEMENTS)].filter(hasArea);
  if (!current) {
    // An open menu or dialog hides the rest of the page from assistive technology.
    return elements.find((element) => element.getBoundingClientRect().top >= 0 && !element.closest("[aria-hidden=true], [inert]"));
  }
  const isAt = (/** @type {number} */ position) => (/** @type {Element} */ element) => current.compareDocumentPosition(element) & position;
  if (key === "ArrowUp") return elements.findLast(isAt(Node.DOCUMENT_POSITION_PRECEDING));
  return elements.find(isAt(Node.DOCUMENT_POSITION_FOLLOWING));
}

/**
 * Returns the control in `target` under the pointer that hit testing skipped because of `pointer-events: none`.
 * @param {Element} target
 * @param {MouseEvent} event
 */
function findSkippedControl(target, { clientX, clientY }) {
  const containsPointer = (/** @type {DOMRect} */ { left, right, top, bottom }) =>
    clientX >= left && clientX < right && clientY >= top && clientY < bottom;
  return [...target.querySelectorAll(`${CONTROLS}, a, [aria-disabled=true]`)].findLast((control) => {
    const bounds = control.getBoundingClientRect();
    if (!containsPointer(bounds) || control.ariaHidden === "true") return false;
    const { pointerEvents, visibility, opacity } = getComputedStyle(control);
    if (pointerEvents !== "none" || visibility !== "visible" || opacity === "0") return false;
    return containsPointer(intersectRects(bounds, getClipRect(control)));
  });
}

/**
 * Returns the `<span>` that draws a custom switch or checkbox if `element` is its transparent input, or else `element`.
 * @param {Element} element
 */
function findVisibleControl(element) {
  if (!element.matches("input") || getComputedStyle(element).opacity !== "0") return element;
  const isWrapper = (/** @type {Element} */ parent) => parent.matches("span") && !parent.textContent && parent.querySelectorAll(CONTROLS).length === 1;
  /** @type {Element} */
  let control = element;
  while (control.parentElement && isWrapper(control.parentElement)) control = control.parentElement;
  return control;
}

/**
 * @param {Review} review
 * @param {Event} event An event in the page, while picking.
 */
export function handlePickerPointer(review, event) {
  if (!(event.target instanceof Element) || !(event instanceof MouseEvent)) return;
  const target = event.target.closest("button, svg") ?? event.target;
  const findPickedElement = () => findSkippedControl(target, event) ?? findVisibleControl(target);
  if (event.type === "pointermove") review.highlightElement(findPickedElement());
  // A disabled control gets no click event.
  if (event.type === (target.matches(":disabled") ? "pointerup" : "click")) review.startComment(findPickedElement());
}

/**
 * Returns whether the picker consumed `event`.
 * @param {Review} review
 * @param {KeyboardEvent} event A keydown, while picking.
 */
export function handlePickerKey(review, event) {
  if (event.key === "Enter" && review.highlightedElement) {
    review.startComment(review.highlightedElement);
    return true;
  }
  if (!event.key.startsWith("Arrow")) return false;
  const next = findAdjacentElement(review.highlightedElement, event.key);
  next?.scrollIntoView({ block: "nearest" });
  if (next) review.highlightElement(next);
  return true;
}
