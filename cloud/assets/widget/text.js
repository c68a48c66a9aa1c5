// Extracts the text that identifies an element and its list row. Form values are never read.

const EXCLUDED_ELEMENTS = "script, style, noscript, textarea, select, output, [contenteditable]:not([contenteditable=false])";
export const SEMANTIC_ROWS = "tr, li, [role=row], [role=listitem], [role=option], [role=treeitem]";
export const CONTROLS = "button, input, select, textarea, [role=button], [role=switch], [role=checkbox], [role=radio]";
const MAX_TEXT_LENGTH = 300;
const MAX_ROW_KEY_LENGTH = 40;
const MAX_ROW_KEYS = 4;
/** A repeated element with more text than this is a page section, not a row. */
const MAX_ROW_SEGMENTS = 30;

/**
 * @param {string} text
 * @param {number} maxLength In code points.
 */
function truncateText(text, maxLength) {
  return [...text].slice(0, maxLength).join("");
}

/**
 * Returns whether `element` is hidden or, if its ancestor `root` is hidden too, would stay hidden once `root` is shown.
 * @param {Element} element
 * @param {Element} root
 */
function isHiddenWithin(element, root) {
  if (element.checkVisibility?.() !== false) return false;
  if (root.checkVisibility()) return true;
  for (let node = element; node !== root && node.parentElement; node = node.parentElement) {
    if (["none", "contents"].includes(getComputedStyle(node).display)) return true;
  }
  return false;
}

/**
 * Returns the text that `element` shows when visible, with adjacent text nodes of one parent joined into one segment.
 * @param {Element} element
 * @param {number} maxLength The traversal stops after this many characters.
 */
function getTextSegments(element, maxLength) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  /** @type {string[]} */
  const segments = [];
  let length = 0;
  let previousParent;
  while (length < maxLength && walker.nextNode()) {
    const parent = walker.currentNode.parentElement;
    if (!parent || parent.closest(EXCLUDED_ELEMENTS) || isHiddenWithin(parent, element)) continue;
    const text = walker.currentNode.nodeValue ?? "";
    segments.push(parent === previousParent ? segments.pop() + text : text);
    length += text.replace(/\s+/g, " ").trim().length;
    previousParent = parent;
  }
  return segments.map((segment) => segment.replace(/\s+/g, " ").trim()).filter(Boolean);
}

/**
 * Returns the text of `element`, or else its label, or else "".
 * @param {Element} element
 */
function getOwnText(element) {
  const readText = (/** @type {Element} */ source) => getTextSegments(source, MAX_TEXT_LENGTH).join(" ");
  const label = /** @type {HTMLInputElement} */ (element).labels?.[0];
  const attributes = ["aria-label", "alt", "placeholder", "title"].map((name) => element.getAttribute(name));
  return truncateText(readText(element) || (label && readText(label)) || attributes.find(Boolean) || "", MAX_TEXT_LENGTH);
}

/**
 * Returns the text or label of `element`, or else of its nearest ancestor that has one. Version 0.1.0 stored this text.
 * @param {Element | null} element
 * @returns {string}
 */
export function getNearestText(element) {
  return element ? getOwnText(element) || getNearestText(element.parentElement) : "";
}

/**
 * Returns the label of `control`, or else the only text segment around it, or else its type, such as "checkbox".
 * @param {Element} control
 */
function getControlText(control) {
  const label = document.getElementById(control.getAttribute("aria-labelledby")?.split(" ")[0] ?? "");
  const text = getOwnText(control) || (label && getOwnText(label));
  if (text) return text;
  let ancestor = control.parentElement;
  while (ancestor && !getOwnText(ancestor)) ancestor = ancestor.parentElement;
  if (ancestor?.querySelectorAll(CONTROLS).length === 1 && getRowSegments(ancestor).length <= 1) return getOwnText(ancestor);
  return truncateText(control.getAttribute("role") || control.getAttribute("type") || control.localName, MAX_ROW_KEY_LENGTH);
}

/**
 * Returns the text or label of `element`, or else that of the control that it is or wraps, or else that of its parent.
 * @param {Element} element
 * @returns {string}
 */
export function getElementText(element) {
  const text = getOwnText(element);
  if (text) return text;
  const control = element.matches(CONTROLS) ? element : element.querySelector(CONTROLS);
  if (control) return getControlText(control);
  return element.parentElement ? getElementText(element.parentElement) : "";
}

/** @param {Element} row */
export function getRowSegments(row) {
  // `|` separates the keys in an anchor's text.
  return getTextSegments(row, 2000).map((segment) => truncateText(segment, MAX_ROW_KEY_LENGTH).replaceAll("|", "/"));
}

/**
 * Returns whether a letter precedes any digit. Other segments are often row numbers, amounts or ages, which change.
 * @param {string} segment
 */
export function isStableSegment(segment) {
  return /^\P{N}*\p{L}/u.test(segment);
}

/**
 * Returns whether a sibling has the tag, first class and child tags of `element`.
 * @param {Element} element
 */
export function isRepeated(element) {
  const getSignature = (/** @type {Element} */ { localName, classList, children }) =>
    [localName, classList[0], ...[...children].map((child) => child.localName)].join();
  const signature = getSignature(element);
  for (const sibling of element.parentElement?.children ?? []) {
    if (sibling !== element && getSignature(sibling) === signature) return true;
  }
  return false;
}

/**
 * Returns the enclosing table row or list item, or else the nearest repeated ancestor that has other text.
 * @param {Element} element
 */
export function findRow(element) {
  const semanticRow = element.closest(SEMANTIC_ROWS);
  if (semanticRow) return semanticRow;
  const ownSegmentCount = getRowSegments(element).length;
  for (let ancestor = element.parentElement; ancestor && ancestor !== document.body; ancestor = ancestor.parentElement) {
    const segmentCount = getRowSegments(ancestor).length;
    if (segmentCount > MAX_ROW_SEGMENTS) break;
    if (segmentCount > ownSegmentCount && isRepeated(ancestor)) return ancestor;
  }
  return undefined;
}

/**
 * Returns the text segments that distinguish the row of `element` from its sibling rows.
 * The result is empty if `element` is in no row, or contains all of the row's text.
 * @param {Element} element
 */
export function getRowKeys(element) {
  const row = findRow(element);
  const segments = row ? getRowSegments(row) : [];
  if (!row || segments.length === getRowSegments(element).length) return [];
  const siblings = [...(row.parentElement?.children ?? [])].filter((sibling) => sibling !== row);
  const siblingSegments = new Set(siblings.flatMap(getRowSegments));
  const uniqueSegments = segments.filter((segment) => !siblingSegments.has(segment));
  if (!siblings.length || !uniqueSegments.length) return segments.slice(0, MAX_ROW_KEYS);
  const stableSegments = uniqueSegments.filter(isStableSegment);
  const keys = (stableSegments.length ? stableSegments : uniqueSegments).slice(0, 2);
  // A fix may change the text of `element`, so that text is a key only if it comes first.
  const ownSegments = getRowSegments(element);
  return keys.filter((key, index) => index === 0 || !ownSegments.includes(key));
}
