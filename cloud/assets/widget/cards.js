// The three cards: a new comment, one thread, and the list of threads and drafts.

import { parseAnchorText } from "./anchor.js";
import { createComposer } from "./composer.js";
import { createButton, createElement, createIconButton, formatAge, setText } from "./dom.js";
import { createReplyTarget, listDrafts, writeDraft } from "./drafts.js";
import { setListener } from "./listeners.js";
import { STATUS_LABELS } from "./server.js";
import { createTimeline } from "./timeline.js";

/** @import { SendDraft } from "./composer.js" */
/** @import { Draft, DraftTarget } from "./drafts.js" */
/** @import { Review } from "./review.js" */
/** @import { Thread } from "./server.js" */
/** @typedef {{node: HTMLElement, update: (element: Element | undefined) => void}} Card */

/**
 * @param {Review} review
 * @param {string} label
 * @param {Node[]} heading
 * @param {(Node | false)[]} children
 */
function createCardFrame(review, label, heading, ...children) {
  const header = createElement("header", {}, ...heading, createElement("span", "push"), createIconButton("close", "Close", review.close));
  const card = createElement("section", { className: "card", role: "dialog", ariaLabel: label, tabIndex: -1 }, header, ...children);
  // Typing on the card itself goes to its field. Focusing the field at once would open a phone's keyboard.
  setListener(card, "keydown", ({ key, ctrlKey, metaKey }) => {
    if (card.matches(":focus") && key.length === 1 && !ctrlKey && !metaKey) card.querySelector("textarea")?.focus();
  });
  return card;
}

/**
 * @param {Review} review
 * @param {DraftTarget} target Has a `threadId` if it was a reply to a thread that is not in `review.threads`.
 * @returns {Card}
 */
export function createCommentCard(review, target) {
  const discardDraft = () => {
    writeDraft(target, "");
    review.close();
  };
  // Until the threads have loaded, a reply's thread is not known to be missing.
  const isPendingReply = () => Boolean(target.threadId) && !review.hasLoadedThreads;
  /** @type {SendDraft} */
  const sendDraft = (draft, author) => (isPendingReply() ? review.updateThread : review.createThread)(draft, author);
  const composer = createComposer("Comment", target, sendDraft, createButton("", discardDraft, "Discard"));
  const notice = createElement("p", { className: "notice", role: "status" });
  const heading = [createElement("strong", {}, "New comment")];
  const quote = createElement("p", "quote", parseAnchorText(target.anchor.text).quote);
  const node = createCardFrame(review, "New comment", heading, quote, notice, composer.form);

  function update() {
    const state = isPendingReply() ? "has not loaded yet. This is your reply to it" : "is no longer available. You can send your reply as a new comment";
    if (target.threadId) setText(notice, `PZ-${target.threadId} ${state}.`);
    composer.update();
  }
  return { node, update };
}

/**
 * @param {Review} review
 * @param {Thread} thread
 * @returns {Card}
 */
export function createThreadCard(review, thread) {
  const getThread = () => review.findThread(thread.id) ?? thread;
  const badge = createElement("span");
  const timeline = createTimeline();
  const statusButton = createButton("", () => composer.submit(getThread().status === "resolved" ? "open" : "resolved"));
  const composer = createComposer("Reply", createReplyTarget(thread), review.updateThread, statusButton);
  const confirmation = createElement("div", "confirmation row", createElement("strong", {}, "Is it fixed?"));
  confirmation.append(
    createButton("push", () => composer.submit("open"), "Not yet"),
    createButton("primary resolved", () => composer.submit("resolved"), "Yes, resolve"),
  );
  const title = createElement("span", "row", createElement("strong", {}, thread.ref), badge);
  const heading = [createIconButton("back", "All comments", review.openList), title];
  const quote = createElement("p", "quote", parseAnchorText(thread.text).quote);
  const notice = createElement("p", { className: "notice", role: "status" });
  const node = createCardFrame(review, `Thread ${thread.ref}`, heading, quote, notice, timeline.list, confirmation, composer.form);

  /** @param {Element | undefined} element The thread's element in the page. */
  function update(element) {
    if (!element) setText(notice, "The element could not be identified on this page. It may have been changed, removed or filtered out.");
    else setText(notice, element.getClientRects().length ? "" : "The element is hidden, for example in an inactive tab or a closed menu.");
    const { status } = getThread();
    badge.className = `badge ${status}`;
    setText(badge, STATUS_LABELS[status]);
    statusButton.hidden = status === "fix_proposed";
    confirmation.hidden = status !== "fix_proposed";
    setText(statusButton, status === "resolved" ? "Reopen" : "Resolve");
    composer.update();
    timeline.update(getThread());
  }
  return { node, update };
}

/**
 * @param {Review} review
 * @returns {Card}
 */
export function createListCard(review) {
  const list = createElement("div", "threads");
  const statusOrder = ["fix_proposed", "open", "resolved"];
  /** @type {Thread[] | undefined} */
  let renderedThreads;
  let renderedDrafts = "";

  /**
   * @param {DraftTarget} target
   * @param {Node} badge
   * @param {string} body
   * @param {string} byline
   */
  function createRow(target, badge, body, byline) {
    const title = createElement("strong", {}, target.threadId ? `PZ-${target.threadId}` : "New comment");
    const heading = createElement("span", "row", title, badge, createElement("span", "push route", target.anchor.route));
    const details = [createElement("span", "excerpt", body), createElement("span", "muted", byline)];
    return createButton("thread", () => review.navigateTo(target), heading, ...details);
  }

  /** @param {Draft} draft */
  function createDraftRow(draft) {
    return createRow(draft, createElement("span", "badge", "Draft"), draft.body, "Not sent");
  }

  /** @param {Thread} thread */
  function createThreadRow(thread) {
    const [{ author, body, created_at }] = thread.comments;
    const badge = createElement("span", `badge ${thread.status}`, STATUS_LABELS[thread.status]);
    return createRow(createReplyTarget(thread), badge, body, `${author} · ${formatAge(created_at)}`);
  }

  function update() {
    const drafts = listDrafts();
    if (review.threads === renderedThreads && JSON.stringify(drafts) === renderedDrafts) return;
    renderedThreads = review.threads;
    renderedDrafts = JSON.stringify(drafts);
    const threads = review.threads.toSorted((a, b) => statusOrder.indexOf(a.status) - statusOrder.indexOf(b.status));
    list.replaceChildren(...drafts.map(createDraftRow), ...threads.map(createThreadRow));
    if (!list.firstChild) list.append(createElement("p", "empty", "No comments yet. Press Comment, then choose anything on the page."));
  }
  return { node: createCardFrame(review, "All comments", [createElement("strong", {}, "Comments")], list), update };
}
