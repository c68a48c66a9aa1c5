// Describes an element by route, selector and text, so that an agent and a later page load can both find it.

import { getCurrentRoute, limitRouteLength } from "./route.js";
import { findRow, getElementText, getRowKeys, getRowSegments, isStableSegment } from "./text.js";

/** @import { Anchor } from "./server.js" */

const NAME_ATTRIBUTES = ["data-testid", "data-test", "data-cy", "id", "name", "aria-label"];
const STATE_CLASS_PATTERN = /active|hover|focus|open|disabled|selected|checked/;
const MAX_SELECTOR_LENGTH = 1500;
export const TAB_PANELS = "[role=tabpanel]";

/**
 * Rejects names that a bundler or framework generated, which change with the next build.
 * @param {string} name
 */
function isStableName(name) {
  return /^[a-z][\w -]{0,59}$/i.test(name) && !/\d{3}|\d[a-z]|^(css|sc|jsx|svelte|radix|ng)-/i.test(name);
}

/** @param {Element} element */
function buildCompoundSelector(element) {
  const tag = CSS.escape(element.localName);
  const attribute = NAME_ATTRIBUTES.find((name) => isStableName(element.getAttribute(name) ?? ""));
  const classes = [...element.classList].filter((name) => isStableName(name) && !STATE_CLASS_PATTERN.test(name));
  let selector = [tag, ...classes.slice(0, 2)].join(".");
  if (attribute === "id") selector = `${tag}#${CSS.escape(element.id)}`;
  else if (attribute) selector = `${tag}[${attribute}="${element.getAttribute(attribute)}"]`;
  const siblings = [...(element.parentElement?.children ?? [])].filter((sibling) => sibling.localName === element.localName);
  const isAmbiguous = siblings.some((sibling) => sibling !== element && sibling.matches(selector));
  return isAmbiguous ? `${selector}:nth-of-type(${siblings.indexOf(element) + 1})` : selector;
}

/**
 * Prepends ancestors until the selector is unique, and has either a name or three compounds.
 * It includes the enclosing tab panel, because the other panels may not have been rendered yet.
 * @param {Element} element
 */
function buildSelector(element) {
  let selector = buildCompoundSelector(element);
  for (let parent = element.parentElement; parent && selector.length < MAX_SELECTOR_LENGTH; parent = parent.parentElement) {
    const isDescriptive = /[#.[]| > .* > /.test(selector) || parent === document.body;
    if (isDescriptive && !parent.closest(TAB_PANELS) && document.querySelectorAll(selector).length === 1) break;
    selector = `${buildCompoundSelector(parent)} > ${selector}`;
  }
  return selector;
}

/**
 * Removes what may depend on an element's index: `:nth-of-type`, and names that contain a digit.
 * @param {string} selector
 */
export function removeIndexes(selector) {
  return selector
    .replace(/:nth-of-type\(\d+\)/g, "")
    .replace(/\[([\w-]+)="[^"]*\d[^"]*"\]/g, "[$1]")
    .replace(/#[\w-]*\d[\w-]*/g, "[id]");
}

/**
 * Returns the row of `element`, or else its outermost wrapper that has no other text. Its siblings are the neighbors.
 * @param {Element} element
 */
export function findItem(element) {
  const row = findRow(element);
  if (row) return row;
  const segmentCount = getRowSegments(element).length;
  let item = element;
  while (item.parentElement && getRowSegments(item.parentElement).length === segmentCount) item = item.parentElement;
  return item;
}

/**
 * Returns the first stable text segment of `item`, or else its first segment, or else "".
 * @param {Element | null} item
 */
export function summarizeItem(item) {
  const segments = item ? getRowSegments(item) : [];
  return segments.find(isStableSegment) ?? segments.at(0) ?? "";
}

/** @param {Element} item */
export function getNeighbors(item) {
  return { previous: summarizeItem(item.previousElementSibling), next: summarizeItem(item.nextElementSibling) };
}

/**
 * In a list, the text ends with the row's keys, as in `Delete [row: Teapot | In stock]`. If only its own text and an
 * index identify `element`, the text ends with its neighbors, as in `Plans [after: Home] [before: About]`.
 * @param {Element} element
 * @returns {Anchor}
 */
export function createAnchor(element) {
  const selector = buildSelector(element);
  const rowKeys = getRowKeys(element);
  let text = getElementText(element);
  if (rowKeys.length) text += ` [row: ${rowKeys.join(" | ")}]`;
  if (removeIndexes(selector) !== selector && (!rowKeys.length || getRowSegments(element).includes(rowKeys[0]))) {
    const { previous, next } = getNeighbors(findItem(element));
    if (previous) text += ` [after: ${previous}]`;
    if (next) text += ` [before: ${next}]`;
  }
  return { route: limitRouteLength(getCurrentRoute()), selector, text, viewport: `${innerWidth}x${innerHeight}` };
}

/** @param {string} text The text of an anchor. */
export function parseAnchorText(text) {
  const [, quote = text, previous = "", next = ""] = text.match(/^(.*?)(?: \[after: (.*?)\])?(?: \[before: (.*)\])?$/s) ?? [];
  const [, elementText = quote, rowKeys] = quote.match(/^(.*) \[row: (.*)\]$/s) ?? [];
  return { quote, elementText, rowKeys: rowKeys?.split(" | ") ?? [], previous, next };
}
