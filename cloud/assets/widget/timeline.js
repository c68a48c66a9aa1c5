// A thread's comments, fixes and status changes in chronological order.

import { createElement, createIcon, formatAge, setText } from "./dom.js";
import { setListener } from "./listeners.js";

/** @import { Fix, StatusChange, Thread, ThreadComment } from "./server.js" */

/** @param {string} timestamp */
function createTime(timestamp) {
  return createElement("time", { className: "push", dateTime: timestamp, title: new Date(timestamp).toLocaleString() });
}

/** @param {ThreadComment | Fix} entry */
function createMessage(entry) {
  const isFix = "commit" in entry;
  const characters = [...entry.author];
  const avatar = createElement("span", { className: "avatar", ariaHidden: "true" }, isFix ? createIcon("check") : characters[0]);
  avatar.style.setProperty("--hue", `${characters.reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 360, 0)}`);
  const badge = isFix ? createElement("code", {}, entry.commit.slice(0, 7)) : entry.is_member && createElement("span", "badge", "Team");
  const byline = createElement("div", "row", createElement("strong", {}, entry.author), badge, createTime(entry.created_at));
  const body = createElement("p", {}, isFix ? entry.summary : entry.body);
  return createElement("li", isFix ? "fix" : "", avatar, createElement("div", {}, byline, body));
}

/** @param {StatusChange} change */
function createStatusChange({ status, author, is_member, created_at }) {
  const verb = createElement("span", "verb", status === "resolved" ? "Resolved by " : "Reopened by ");
  const badge = is_member && createElement("span", "badge", "Team");
  const name = createElement("strong", {}, author || "a reviewer");
  return createElement("li", `status-change row ${status}`, verb, name, badge, createTime(created_at));
}

export function createTimeline() {
  const list = createElement("ol", { className: "messages", ariaLabel: "Messages", ariaLive: "polite", tabIndex: 0 });
  let followsNewest = true;

  /** Shows the end of the list, or the start of the newest message if that is taller than the list. */
  function scrollToNewest() {
    const newest = [...list.querySelectorAll("li")].findLast((item) => !item.matches(".status-change"));
    const isTallerThanList = newest && newest === list.lastElementChild && newest.offsetHeight > list.clientHeight;
    if (followsNewest) list.scrollTop = isTallerThanList ? newest.offsetTop : list.scrollHeight;
  }

  // The list gets its height after the card is positioned, and again on rotation or when a keyboard opens.
  new ResizeObserver(scrollToNewest).observe(list);
  for (const type of /** @type {const} */ (["wheel", "pointerdown", "keydown"])) setListener(list, type, () => (followsNewest = false));

  /** @param {Thread} thread */
  function update({ comments, fixes, status_changes }) {
    const entries = [...comments, ...fixes, ...status_changes.filter(({ status }) => status !== "fix_proposed")];
    const hasNewEntries = entries.length !== list.childElementCount;
    if (hasNewEntries) {
      entries.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
      list.replaceChildren(...entries.map((entry) => ("status" in entry ? createStatusChange(entry) : createMessage(entry))));
      followsNewest = true;
    }
    for (const time of list.querySelectorAll("time")) setText(time, formatAge(time.dateTime));
    if (hasNewEntries) scrollToNewest();
  }
  return { list, update };
}
