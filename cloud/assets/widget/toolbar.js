// The toolbar. Its position and whether it is hidden are stored, and shared by all tabs.

import { clamp, createButton, createElement, createIcon, createIconButton, setLengths, setText } from "./dom.js";
import { setListener } from "./listeners.js";
import { readJson, writeItem } from "./storage.js";

/** @import { Review } from "./review.js" */
/** @typedef {{x: number, y: number, isHidden: boolean}} ToolbarState `x` and `y` are fractions of the free space. */

const TOOLBAR_KEY = "toolbar";
const TOOLBAR_MARGIN = 16;
const DRAG_THRESHOLD = 4;
const KEYBOARD_STEP = 0.1;
/** @type {Record<string, number[]>} */
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @returns {ToolbarState} */
function readToolbarState() {
  return { x: 1, y: 1, isHidden: false, ...readJson(TOOLBAR_KEY) };
}

/** @param {Review} review */
export function createToolbar(review) {
  const moveButton = createIconButton("grip", "Move toolbar", moveToNextCorner);
  moveButton.title = "Move toolbar: drag, click or use the arrow keys";
  const pickButton = createButton("pick", review.togglePicking, createIcon("comment"), "Comment");
  Object.assign(pickButton, { title: "Comment on an element (Alt+C)", ariaKeyShortcuts: "Alt+C" });
  const count = createElement("span");
  const listButton = createButton("", () => (review.card && !review.target ? review.close() : review.openList()), createIcon("list"), count);
  const hideButton = createIconButton("hide", "Hide toolbar", toggleHidden);
  const showButton = createButton("show-toolbar", toggleHidden);
  Object.assign(showButton, { ariaLabel: "Show toolbar", title: "Show toolbar (Alt+Shift+C)" });
  const node = createElement("div", { className: "toolbar", role: "group", ariaLabel: "Review" }, moveButton, pickButton, listButton, hideButton);
  /** @type {{start: PointerEvent, state: ToolbarState} | undefined} */
  let drag;
  let wasDragged = false;

  function getFreeSpace() {
    const { clientWidth = 0, clientHeight = 0 } = node.parentElement ?? {};
    const getLength = (/** @type {number} */ length) => Math.max(1, length - 2 * TOOLBAR_MARGIN);
    return { width: getLength(clientWidth - node.offsetWidth), height: getLength(clientHeight - node.offsetHeight) };
  }

  /** @param {Partial<ToolbarState>} changes */
  function updateState(changes) {
    const { x, y, isHidden } = { ...readToolbarState(), ...changes };
    writeItem(TOOLBAR_KEY, JSON.stringify({ x: clamp(x, 0, 1), y: clamp(y, 0, 1), isHidden }));
    review.render();
  }

  function moveToNextCorner() {
    const { x, y } = readToolbarState();
    // A drag ends with a click event.
    if (!wasDragged) updateState({ x: 1 - Math.round(y), y: Math.round(x) });
  }

  function toggleHidden() {
    const isHidden = !node.hidden;
    const hadFocus = node.matches(":focus-within") || showButton.matches(":focus");
    if (isHidden) review.close();
    updateState({ isHidden });
    if (hadFocus) (isHidden ? showButton : hideButton).focus();
  }

  setListener(moveButton, "pointerdown", (event) => {
    moveButton.setPointerCapture(event.pointerId);
    drag = { start: event, state: readToolbarState() };
    wasDragged = false;
  });
  setListener(moveButton, "pointermove", (event) => {
    if (!drag) return;
    const deltaX = event.clientX - drag.start.clientX;
    const deltaY = event.clientY - drag.start.clientY;
    wasDragged ||= Math.hypot(deltaX, deltaY) > DRAG_THRESHOLD;
    const { width, height } = getFreeSpace();
    if (wasDragged) updateState({ x: drag.state.x + deltaX / width, y: drag.state.y + deltaY / height });
  });
  setListener(moveButton, "lostpointercapture", () => (drag = undefined));
  setListener(moveButton, "keydown", (event) => {
    wasDragged = false;
    const direction = ARROW_DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    const { x, y } = readToolbarState();
    updateState({ x: x + direction[0] * KEYBOARD_STEP, y: y + direction[1] * KEYBOARD_STEP });
  });

  /** @param {number} draftCount */
  function render(draftCount) {
    const { x, y, isHidden } = readToolbarState();
    // Alt+C shows a hidden toolbar until the comment's card closes.
    node.hidden = isHidden && !review.isPicking && !review.card;
    showButton.hidden = !node.hidden;
    showButton.dataset.side = x < 0.5 ? "left" : "right";
    const unresolved = review.threads.filter(({ status }) => status !== "resolved");
    setText(count, `${unresolved.length}`);
    listButton.ariaLabel = `All comments, ${unresolved.length} unresolved${draftCount ? `, ${draftCount} unsent` : ""}`;
    listButton.classList.toggle("attention", draftCount > 0 || unresolved.some(({ status }) => status === "fix_proposed"));
    pickButton.ariaPressed = `${review.isPicking}`;
    const { width, height } = getFreeSpace();
    setLengths(node, { left: TOOLBAR_MARGIN + x * width, top: TOOLBAR_MARGIN + y * height });
    setLengths(showButton, { top: TOOLBAR_MARGIN + y * (height - showButton.offsetHeight) });
  }
  return { node, showButton, pickButton, render, toggleHidden };
}
