// The shadow root and the top-layer element in which the widget renders.

import { createElement } from "./dom.js";

/** A modal dialog makes everything outside it inert, and a click outside an auto popover dismisses it. */
const MOUNT_POINTS = "dialog:modal, [popover]:popover-open:not([popover=manual], [popover=hint])";
/** Component libraries set these on every sibling of an open menu or dialog. */
const HIDING_ATTRIBUTES = ["aria-hidden", "inert"];

/** @param {string} style */
export function createLayer(style) {
  const host = document.createElement("portzero-comments");
  host.style.setProperty("display", "contents", "important");
  const root = host.attachShadow({ mode: "open" });
  // Unlike a <style>, a constructed sheet needs nothing from the content security policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(style);
  root.adoptedStyleSheets = [sheet];
  // A popover is above every z-index, and unaffected by its ancestors' transforms.
  const container = root.appendChild(createElement("div", { className: "layer", popover: "manual", lang: "en" }));
  const observer = new MutationObserver(() => HIDING_ATTRIBUTES.forEach((name) => host.removeAttribute(name)));
  observer.observe(host, { attributeFilter: HIDING_ATTRIBUTES });

  /** Moves the host into the topmost mount point or the body, which the app may replace. Returns whether it moved. */
  function mount() {
    const parent = [...document.querySelectorAll(MOUNT_POINTS)].at(-1) ?? document.body;
    if (!parent || (host.parentNode === parent && container.matches(":popover-open"))) return false;
    parent.append(host);
    container.showPopover();
    return true;
  }
  return { host, root, container, mount };
}
