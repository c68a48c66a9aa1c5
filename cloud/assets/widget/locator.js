// Finds the element of an anchor in the current page. An uncertain match returns no element.

import { TAB_PANELS, findItem, getNeighbors, parseAnchorText, removeIndexes, summarizeItem } from "./anchor.js";
import { isCurrentRoute } from "./route.js";
import { CONTROLS, SEMANTIC_ROWS, findRow, getElementText, getNearestText, getRowKeys, getRowSegments, isRepeated } from "./text.js";

/** @import { Anchor } from "./server.js" */
/** @typedef {ReturnType<typeof parseAnchorText> & {selector: string}} ParsedAnchor */

const MAX_CANDIDATES = 5000;
/** Shorter text, such as "Save" in a dialog that is now closed, is likely to match an unrelated element. */
const MIN_DISTINCTIVE_LENGTH = 16;
/** Up to this many sibling paragraphs, headings, buttons or navigation links are static content, not a list. */
const MAX_STATIC_SIBLINGS = 5;

/**
 * Pairs each compound of `selector` with the element at its depth, from `element` outwards.
 * @param {Element} element
 * @param {string} selector
 */
function pairCompounds(element, selector) {
  const pairs = [];
  /** @type {Element | null} */
  let ancestor = element;
  for (const compound of selector.split(" > ").reverse()) {
    if (!ancestor) break;
    pairs.push({ compound, ancestor });
    ancestor = ancestor.parentElement;
  }
  return pairs;
}

/**
 * Returns the row of `element` if it has all of `rowKeys`.
 * @param {Element} element
 * @param {ParsedAnchor} anchor
 */
function findKeyedRow(element, { selector, rowKeys }) {
  const hasKeys = (/** @type {Element} */ row) => {
    const segments = getRowSegments(row);
    return rowKeys.every((key) => segments.includes(key));
  };
  const row = findRow(element);
  if (row && hasKeys(row)) return row;
  // A row that a filter left without siblings is not repeated. It is an ancestor that `selector` has an index for.
  const pairs = pairCompounds(element, selector).filter(({ ancestor }) => !row || !ancestor.contains(row));
  return pairs.find(({ compound, ancestor }) => removeIndexes(compound) !== compound && hasKeys(ancestor))?.ancestor;
}

/**
 * Returns the element at the stored position in the row that the row keys identify, if there is exactly one.
 * @param {Element[]} candidates
 * @param {ParsedAnchor} anchor
 */
function findByPositionInRow(candidates, anchor) {
  const matches = candidates.filter((element) => {
    // Only the row's index may differ. This test precedes `findKeyedRow`, which is much slower.
    const moved = pairCompounds(element, anchor.selector).filter(({ compound, ancestor }) => !ancestor.matches(compound));
    if (moved.length > 1) return false;
    const row = findKeyedRow(element, anchor);
    return row && moved.every(({ ancestor }) => ancestor === row);
  });
  return matches.length === 1 ? matches[0] : undefined;
}

/**
 * Returns whether an anchor without row keys identifies the row of `element`. Rows usually have the same controls.
 * @param {Element} element Has the anchor's text.
 * @param {ParsedAnchor} anchor
 * @param {Element[]} candidates
 */
function isRowIdentified(element, { selector, elementText }, candidates) {
  const control = element.closest(`${CONTROLS}, a`);
  const row = control?.closest(SEMANTIC_ROWS);
  if (!control || !row) return true;
  const ownSegments = getRowSegments(element);
  if (getElementText(row) === elementText || getRowSegments(row).length === ownSegments.length) return true;
  // The text names the row, as "Remove Bob" does. `getRowKeys` reads every row, so it runs only if a segment matches.
  const isInText = (/** @type {string} */ segment) => !ownSegments.includes(segment) && ` ${elementText} `.includes(` ${segment} `);
  if (getRowSegments(row).some(isInText) && getRowKeys(element).some(isInText)) return true;
  // The selector names the row, as `tr#bob` does.
  const rowCompound = pairCompounds(element, selector).find(({ ancestor }) => ancestor === row)?.compound ?? "";
  if (/#|\[data-/.test(rowCompound) && removeIndexes(rowCompound) === rowCompound) return true;
  // No other row has the text. A button's text may be a state, such as "Activate", so its index must match too.
  const isInOtherRow = (/** @type {Element} */ candidate) => !row.contains(candidate);
  const isUnique = candidates.some(isInOtherRow) && !candidates.some((other) => isInOtherRow(other) && getElementText(other) === elementText);
  return isUnique && (control.matches("a") || element.matches(selector));
}

/**
 * Chooses by index between `matches` whose rows have identical text, comparing from the innermost compound.
 * @param {Element[]} matches
 * @param {string} selector
 */
function selectByIndex(matches, selector) {
  if (new Set(matches.map((match) => getElementText(findRow(match) ?? match))).size > 1) return undefined;
  const compounds = selector.split(" > ");
  for (let count = 1; count <= compounds.length; count++) {
    const remaining = matches.filter((match) => match.matches(compounds.slice(-count).join(" > ")));
    if (remaining.length <= 1) return remaining.at(0);
  }
  return undefined;
}

/**
 * Returns whether the texts differ in one run of at most two characters, none of them a digit.
 * @param {string} before
 * @param {string} after
 */
function isSpellingChange(before, after) {
  const maxCommonLength = Math.min(before.length, after.length);
  let prefixLength = 0;
  let suffixLength = 0;
  while (prefixLength < maxCommonLength && before[prefixLength] === after[prefixLength]) prefixLength++;
  while (prefixLength + suffixLength < maxCommonLength && before.at(-1 - suffixLength) === after.at(-1 - suffixLength)) suffixLength++;
  const isSmallEdit = (/** @type {string} */ text) => /^\D{0,2}$/.test(text.slice(prefixLength, text.length - suffixLength));
  return prefixLength + suffixLength >= 4 && isSmallEdit(before) && isSmallEdit(after);
}

/**
 * Returns whether sorting or filtering may have replaced `item` with another item.
 * @param {Element} item
 */
function isListItem(item) {
  const isStaticType = item.matches("p, h1, h2, h3, h4, h5, h6, button") || item.closest("nav, [role=navigation]");
  const siblingCount = [...(item.parentElement?.children ?? [])].filter(({ localName }) => localName === item.localName).length;
  if (isStaticType && siblingCount <= MAX_STATIC_SIBLINGS) return false;
  return item.matches(SEMANTIC_ROWS) || isRepeated(item);
}

/**
 * @param {Element} element
 * @param {ParsedAnchor} anchor
 */
function hasStoredNeighbors(element, { previous, next }) {
  const neighbors = getNeighbors(findItem(element));
  return Boolean(previous || next) && neighbors.previous === previous && neighbors.next === next;
}

/**
 * Returns whether `element`, which the stored selector matches, is the anchor's element with edited text.
 * @param {Element} element
 * @param {ParsedAnchor} anchor
 */
function isEditedElement(element, anchor) {
  const { elementText, rowKeys, previous, next } = anchor;
  if (hasStoredNeighbors(element, anchor)) return true;
  const item = findItem(element);
  const neighbors = [previous, next].filter(Boolean);
  // A neighbor takes the index of a removed element.
  if (neighbors.includes(summarizeItem(item))) return false;
  // A filter may have left `item` without siblings.
  const hasLostSiblings = neighbors.length > 0 && !item.previousElementSibling && !item.nextElementSibling;
  if (!rowKeys.length && !hasLostSiblings && !isListItem(item)) return true;
  if (neighbors.length || (rowKeys.length && !elementText.includes(rowKeys[0]))) return false;
  const text = getElementText(element);
  return text !== elementText && isSpellingChange(elementText, text) && isRowIdentified(element, anchor, []);
}

/**
 * Returns the elements, visible or not, that the selector matches at any index, except in another tab panel.
 * @param {ParsedAnchor} anchor
 */
function findCandidates({ selector, quote }) {
  let candidates = [...document.querySelectorAll(removeIndexes(selector))];
  // A redesign can invalidate the selector and keep the tag and the text.
  if (!candidates.length && quote.length >= MIN_DISTINCTIVE_LENGTH) {
    candidates = [...document.getElementsByTagName(selector.split(" > ").at(-1)?.match(/^[\w-]+/)?.[0] ?? "")];
  }
  const isInOtherPanel = (/** @type {Element} */ element) =>
    pairCompounds(element, selector).some(({ compound, ancestor }) => ancestor.matches(TAB_PANELS) && !ancestor.matches(compound));
  return candidates.slice(0, MAX_CANDIDATES).filter((element) => !element.closest(TAB_PANELS) || !isInOtherPanel(element));
}

/**
 * @param {ParsedAnchor} anchor
 * @param {boolean} hasFix
 */
function matchAnchor(anchor, hasFix) {
  const { selector, elementText, rowKeys } = anchor;
  const selected = document.querySelectorAll(selector);
  const onlySelected = selected.length === 1 ? selected[0] : undefined;
  // Outside a list, a selector without an index identifies the element whatever its text is.
  if (onlySelected && removeIndexes(selector) === selector && !findRow(onlySelected)) return onlySelected;

  const candidates = findCandidates(anchor);
  let matches = candidates
    .filter((element) => getElementText(element) === elementText || (!rowKeys.length && getNearestText(element) === elementText))
    .filter((element) => (rowKeys.length ? findKeyedRow(element, anchor) : isRowIdentified(element, anchor, candidates)));
  if (onlySelected && matches.includes(onlySelected)) {
    if (!onlySelected.getClientRects().length || hasStoredNeighbors(onlySelected, anchor)) return onlySelected;
  } else if (onlySelected && hasStoredNeighbors(onlySelected, anchor)) {
    // The text has changed. An element with the stored text in another container is a different element.
    matches = matches.filter((match) => findItem(onlySelected).parentElement?.contains(match));
  }
  // Another cell of the row can have the stored number, so the position takes precedence for text without letters.
  const isPositionPreferred = rowKeys.length > 0 && (!matches.length || !/\p{L}/u.test(elementText));
  const elementInRow = isPositionPreferred ? findByPositionInRow(candidates, anchor) : undefined;
  if (elementInRow) return elementInRow;
  if (matches.length) return matches.length === 1 ? matches[0] : selectByIndex(matches, selector);
  return hasFix && onlySelected && isEditedElement(onlySelected, anchor) ? onlySelected : undefined;
}

/**
 * Returns the element of `anchor`, which may be hidden.
 * @param {Anchor & {fixes?: unknown[]}} anchor
 */
export function findElement(anchor) {
  if (!isCurrentRoute(anchor.route)) return undefined;
  try {
    return matchAnchor({ selector: anchor.selector, ...parseAnchorText(anchor.text) }, Boolean(anchor.fixes?.length));
  } catch {
    // Any holder of the link can store a selector, so it may be invalid.
    return undefined;
  }
}
