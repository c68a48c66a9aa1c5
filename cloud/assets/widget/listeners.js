// Event delegation for the widget's elements. isolation.js stops input events at `window`, before they
// reach any element, so `addEventListener` on a widget element would never fire for them.

/** @type {WeakMap<EventTarget, Map<string, (event: any) => void>>} */
const listenersByTarget = new WeakMap();

/**
 * Sets the one listener of `target` for events of `type`.
 * @template {keyof HTMLElementEventMap} Type
 * @param {EventTarget} target
 * @param {Type} type
 * @param {(event: HTMLElementEventMap[Type]) => void} listener
 */
export function setListener(target, type, listener) {
  listenersByTarget.set(target, (listenersByTarget.get(target) ?? new Map()).set(type, listener));
}

/**
 * Calls the listeners for `event` on `target` and its ancestors, in bubbling order.
 * @param {Event} event
 * @param {Node | null} target
 */
export function callListeners(event, target) {
  for (let node = target; node; node = node.parentNode) listenersByTarget.get(node)?.get(event.type)?.(event);
}
