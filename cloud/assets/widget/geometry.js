// Measures page elements: their bounds, the area that their scroll containers leave visible, and occlusion.

/**
 * Returns the bounds of `element`. For a heading or paragraph, which can be much wider, those of its text.
 * @param {Element | undefined} element
 */
export function getBounds(element) {
  if (!element?.getClientRects().length) return undefined;
  const range = document.createRange();
  range.selectNodeContents(element);
  return (element.matches("h1, h2, h3, h4, h5, h6, p") && element.textContent ? range : element).getBoundingClientRect();
}

/**
 * Returns the intersection, whose width or height is 0 if the rectangles are disjoint.
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
export function intersectRects(a, b) {
  const left = Math.max(a.left, b.left);
  const top = Math.max(a.top, b.top);
  return new DOMRect(left, top, Math.max(0, Math.min(a.right, b.right) - left), Math.max(0, Math.min(a.bottom, b.bottom) - top));
}

/**
 * Returns the part of the viewport that the ancestors of `element` do not clip.
 * @param {Element} element
 */
export function getClipRect(element) {
  let clipRect = new DOMRect(0, 0, innerWidth, innerHeight);
  let { position } = getComputedStyle(element);
  for (let child = element; child.parentElement && !child.matches(":modal, :popover-open"); child = child.parentElement) {
    const ancestor = child.parentElement;
    const style = getComputedStyle(ancestor);
    // A positioned element is clipped only by its containing block and that block's ancestors.
    const isSkipped = position === "fixed" || (position === "absolute" && style.position === "static");
    if (isSkipped && style.transform === "none") continue;
    position = style.position;
    // The overflow of the root element, or else of the body, applies to the viewport.
    const { documentElement, body } = document;
    const isViewport = ancestor === documentElement || (ancestor === body && getComputedStyle(documentElement).overflow === "visible");
    if (isViewport || style.overflow === "visible" || ["inline", "contents"].includes(style.display)) continue;
    const bounds = ancestor.getBoundingClientRect();
    const { x, width } = style.overflowX === "visible" ? clipRect : bounds;
    const { y, height } = style.overflowY === "visible" ? clipRect : bounds;
    clipRect = intersectRects(clipRect, new DOMRect(x, y, width, height));
  }
  return clipRect;
}

/**
 * Returns the topmost page element at (`x`, `y`), unless that is `element`, an ancestor or a descendant.
 * @param {Element} element
 * @param {number} x
 * @param {number} y
 */
export function findUnrelatedElementAt(element, x, y) {
  const topmost = document.elementsFromPoint(x, y).find(({ localName }) => localName !== "portzero-comments");
  return topmost && !topmost.contains(element) && !element.contains(topmost) ? topmost : undefined;
}

/**
 * Returns whether (`x`, `y`) is on a fixed or sticky element, such as a header, that does not contain `element`.
 * @param {Element} element
 * @param {number} x
 * @param {number} y
 */
export function isOnOverlay(element, x, y) {
  for (let node = findUnrelatedElementAt(element, x, y) ?? null; node && !node.contains(element); node = node.parentElement) {
    if (["fixed", "sticky"].includes(getComputedStyle(node).position)) return true;
  }
  return false;
}
