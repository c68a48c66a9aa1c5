// Schedules rendering when the page changes. Searching a long list for pins is expensive, so it is throttled.

/** Detects changes that fire no event, such as `pushState`, without patching the app's globals. */
const RENDER_INTERVAL_MS = 400;
const MIN_SEARCH_DELAY_MS = 50;
/** The delay before a search, as a multiple of the previous search's duration. */
const MUTATION_DELAY_FACTOR = 4;
const IDLE_DELAY_FACTOR = 50;

/**
 * @param {() => void} render
 * @param {() => void} clearElementCache Makes the next `render` search the page again.
 */
export function watchPage(render, clearElementCache) {
  let searchTimer = 0;
  let searchedAt = 0;
  let searchDuration = 0;

  function searchAndRender() {
    searchTimer = 0;
    clearElementCache();
    if (document.hidden) return;
    searchedAt = performance.now();
    render();
    searchDuration = performance.now() - searchedAt;
  }

  const observer = new MutationObserver(() => {
    searchTimer ||= setTimeout(searchAndRender, Math.max(MIN_SEARCH_DELAY_MS, searchDuration * MUTATION_DELAY_FACTOR));
  });
  observer.observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["open", "hidden"] });
  setInterval(() => {
    if (document.hidden) return;
    if (!searchTimer && performance.now() - searchedAt > searchDuration * IDLE_DELAY_FACTOR) searchAndRender();
    else render();
  }, RENDER_INTERVAL_MS);
  document.addEventListener("visibilitychange", searchAndRender);
  addEventListener("scroll", render, { capture: true, passive: true });
  visualViewport?.addEventListener("resize", render);
}
