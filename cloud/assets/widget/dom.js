// Builds elements without parsing markup, which Trusted Types would reject.

import { setListener } from "./listeners.js";

const ICON_PATHS = {
  comment: "M3 17V9.5A6.5 6.5 0 0 1 9.5 3h1A6.5 6.5 0 0 1 17 9.5v1a6.5 6.5 0 0 1-6.5 6.5zM10 7.5v5M7.5 10h5",
  list: "M4 5.5h12M4 10h12M4 14.5h8",
  close: "m5.5 5.5 9 9m0-9-9 9",
  check: "m4.5 10.5 3.5 3.5 7.5-8",
  back: "m12 5-5 5 5 5",
  grip: "M7.5 5v.5M12.5 5v.5M7.5 9.75v.5M12.5 9.75v.5M7.5 14.5v.5M12.5 14.5v.5",
  hide: "M5 10h10",
  draft: "m4 16 1-4 8-8 3 3-8 8z",
};

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties A string is the class name.
 * @param {(Node | string | false)[]} children
 */
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...children.filter((child) => child !== false));
  return element;
}

/** @param {keyof typeof ICON_PATHS} name */
export function createIcon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICON_PATHS[name]);
  svg.append(path);
  return svg;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {(Node | string | false)[]} children
 */
export function createButton(className, onClick, ...children) {
  const button = createElement("button", { type: "button", className }, ...children);
  setListener(button, "click", () => onClick());
  return button;
}

/**
 * @param {keyof typeof ICON_PATHS} name
 * @param {string} label
 * @param {() => void} onClick
 */
export function createIconButton(name, label, onClick) {
  return Object.assign(createButton(`quiet ${name}`, onClick, createIcon(name)), { ariaLabel: label, title: label });
}

/**
 * Skips an unchanged `text`: an assignment would clear the selection and repeat a live region's announcement.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} lengths CSS properties and their values in pixels.
 */
export function setLengths(element, lengths) {
  for (const [name, length] of Object.entries(lengths)) element.style.setProperty(name, `${Math.round(length)}px`);
}

/**
 * Returns `min` if it is greater than `max`.
 * @param {number} value
 * @param {number} min
 * @param {number} max
 */
export function clamp(value, min, max) {
  return Math.max(min, Math.min(value, max));
}

/** @param {string} timestamp */
export function formatAge(timestamp) {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(timestamp).toLocaleDateString(undefined, { day: "numeric", month: "short" });
}
