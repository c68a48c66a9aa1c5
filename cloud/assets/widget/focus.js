// Keeps the focus in the widget while a comment is written, and hides those focus changes from the app.

export class FocusGuard {
  /** The widget element that has the focus, or had it before the app took it. @type {HTMLElement | undefined} */
  #widgetElement;
  /** The page element that had the focus before the widget. @type {HTMLElement | undefined} */
  #pageElement;
  #isReturningFocus = false;
  #root;
  #isModal;
  #render;

  /**
   * @param {ShadowRoot} root
   * @param {() => boolean} isModal Whether the page must get no input, wherever the focus is.
   * @param {() => void} render Mounts the widget where it can take the focus.
   */
  constructor(root, isModal, render) {
    this.#root = root;
    this.#isModal = isModal;
    this.#render = render;
    // A focus change within the shadow root does not propagate to `window`.
    root.addEventListener("focusin", () => this.recordFocus());
    for (const type of /** @type {const} */ (["focus", "focusin", "blur", "focusout"])) {
      addEventListener(type, (event) => this.#handleFocusEvent(event), true);
    }
  }

  /** @param {string} selector */
  #hasFocusIn(selector) {
    return Boolean(this.#widgetElement?.closest(selector) && this.#root.contains(this.#widgetElement));
  }

  isWriting() {
    return this.#isModal() || this.#hasFocusIn("form");
  }

  /** Covers the whole card: after a send, a hovered menu item must not take the focus and the next Enter. */
  isPageBlocked() {
    return this.#isModal() || this.#hasFocusIn(".card:has(form)");
  }

  recordFocus() {
    if (this.#root.activeElement instanceof HTMLElement) this.#widgetElement = this.#root.activeElement;
  }

  /** Lets the page take the focus. */
  releaseFocus() {
    this.#widgetElement = undefined;
  }

  restoreFocus() {
    this.#widgetElement?.focus({ preventScroll: true });
  }

  /** Focuses the page element that had the focus before the widget. Returns whether that succeeded. */
  returnFocus() {
    this.releaseFocus();
    this.#isReturningFocus = true;
    this.#pageElement?.focus({ preventScroll: true });
    this.#isReturningFocus = false;
    return document.activeElement === this.#pageElement;
  }

  /** @param {KeyboardEvent} event A Tab keydown. At either end of a card, it wraps to the other end. */
  wrapTabFocus(event) {
    const active = this.#root.activeElement;
    const card = active?.closest(".card");
    if (!card) return;
    const controls = /** @type {HTMLElement[]} */ ([...card.querySelectorAll("button, input, textarea")]);
    if (event.shiftKey) controls.reverse();
    if (active !== controls.at(-1) && !(event.shiftKey && active === card)) return;
    event.preventDefault();
    controls[0].focus();
  }

  /** @param {FocusEvent} event */
  #handleFocusEvent(event) {
    const { host } = this.#root;
    const isGainingFocus = event.type === "focus" || event.type === "focusin";
    if (event.target === host) {
      event.stopImmediatePropagation();
      this.recordFocus();
    } else if (!isGainingFocus && event.relatedTarget === host) {
      // A focus trap would take the focus back, and a combobox would close.
      event.stopImmediatePropagation();
      if (event.target instanceof HTMLElement) this.#pageElement = event.target;
    } else if (this.#isReturningFocus) {
      event.stopImmediatePropagation();
    } else if (this.isPageBlocked()) {
      // This includes the window's `blur`, on which menus close.
      event.stopImmediatePropagation();
      // A microtask runs after the app's script and before the next keystroke.
      if (isGainingFocus && event.target !== window) queueMicrotask(() => this.reclaimFocus());
    } else if (isGainingFocus && event.target !== window) {
      this.releaseFocus();
    }
  }

  /** Takes the focus back from the page, even if a modal dialog has just made the widget inert. */
  reclaimFocus() {
    this.#render();
    this.restoreFocus();
  }
}
