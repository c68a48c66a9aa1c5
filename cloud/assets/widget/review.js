// The reviewer's state: the threads, the open card, and whether an element is being picked.

import { createAnchor } from "./anchor.js";
import { createCommentCard, createListCard, createThreadCard } from "./cards.js";
import { completeDraft, createReplyTarget, createThreadTarget, listDrafts, readDraft } from "./drafts.js";
import { findElement } from "./locator.js";
import { getRouteUrl, isCurrentRoute } from "./route.js";
import { requestThreads } from "./server.js";

/** @import { Card } from "./cards.js" */
/** @import { SendDraft } from "./composer.js" */
/** @import { DraftTarget } from "./drafts.js" */
/** @import { Thread } from "./server.js" */

export class Review {
  /** @type {Thread[]} */ threads = [];
  /** @type {Card | undefined} */ card;
  /** What the open card's form writes to. @type {DraftTarget | undefined} */ target;
  /** What to open after the page load that is in progress. @type {DraftTarget | undefined} */ navigationTarget;
  /** @type {Element | undefined} */ highlightedElement;
  isPicking = false;
  isNewComment = false;
  hasLoadedThreads = false;
  #requestCount = 0;
  /** Lists from requests up to this index are older than `threads`. */
  #staleRequestIndex = 0;

  /** @param {() => void} render */
  constructor(render) {
    this.render = render;
  }

  /** @param {number | undefined} threadId */
  findThread(threadId) {
    return this.threads.find(({ id }) => id === threadId);
  }

  /** Ignores a failure: the next poll retries, and a write reports its own error. */
  async refresh() {
    const requestIndex = ++this.#requestCount;
    const response = await requestThreads("").catch(() => undefined);
    if (!response || requestIndex <= this.#staleRequestIndex) return;
    this.#staleRequestIndex = requestIndex;
    this.hasLoadedThreads = true;
    this.#setThreads(response.threads);
  }

  close = () => this.#setView({});

  togglePicking = () => this.#setView({ isPicking: !this.isPicking });

  openList = () => this.#setView({ card: createListCard(this) });

  /** @param {Element} element */
  highlightElement(element) {
    this.highlightedElement = element;
    this.render();
  }

  /** @param {Element} element Its existing draft is resumed, if it has one. */
  startComment(element) {
    const draft = listDrafts().find(({ threadId, anchor }) => !threadId && findElement(anchor) === element);
    const target = draft ?? createThreadTarget(createAnchor(element));
    this.#setView({ card: createCommentCard(this, target), target, isNewComment: true, highlightedElement: element });
  }

  /**
   * Opens the thread of `target`, or else the card for a new comment.
   * @param {DraftTarget} target
   * @param {boolean} shouldFocusForm
   */
  open(target, shouldFocusForm = Boolean(readDraft(target).body)) {
    const thread = this.findThread(target.threadId);
    if (!thread && target.threadId && !readDraft(target).body) {
      this.close();
      return;
    }
    const card = thread ? createThreadCard(this, thread) : createCommentCard(this, target);
    this.#setView({ card, target, isNewComment: !thread });
    if (shouldFocusForm) card.node.querySelector("textarea")?.focus({ preventScroll: true });
  }

  /** @param {DraftTarget} target Opened on its own route. */
  navigateTo(target) {
    if (isCurrentRoute(target.anchor.route)) {
      this.open(target);
      return;
    }
    const url = getRouteUrl(target.anchor.route);
    const isSameDocument = url.hash && url.pathname === location.pathname && url.search === location.search;
    if (isSameDocument) this.open(target);
    else this.navigationTarget = target;
    location.assign(url);
  }

  /** @type {SendDraft} */
  createThread = async (draft, author) => {
    const thread = await requestThreads("", { ...draft.anchor, request_id: draft.requestId, author, body: draft.body });
    completeDraft(draft, createReplyTarget(thread));
    this.#storeThread(thread);
    if (this.target?.key === draft.key) this.open(createReplyTarget(thread));
  };

  /** @type {SendDraft} */
  updateThread = async (draft, author, status) => {
    const input = { request_id: draft.requestId, author, body: draft.body.trim() ? draft.body : undefined, status };
    const thread = await requestThreads(`/${draft.threadId}/${status ? "status" : "comments"}`, input).catch((error) => {
      // The thread may have been deleted.
      this.refresh();
      throw error;
    });
    completeDraft(draft, createReplyTarget(thread));
    this.#storeThread(thread);
  };

  /** @param {Partial<Pick<Review, "card" | "target" | "highlightedElement" | "isPicking" | "isNewComment">>} view */
  #setView({ card, target, highlightedElement, isPicking = false, isNewComment = false }) {
    Object.assign(this, { card, target, highlightedElement, isPicking, isNewComment });
    this.render();
  }

  /** @param {Thread} thread The response to a write. */
  #storeThread(thread) {
    this.#staleRequestIndex = this.#requestCount;
    this.#setThreads([thread, ...this.threads.filter(({ id }) => id !== thread.id)].sort((a, b) => b.id - a.id));
  }

  /** @param {Thread[]} threads */
  #setThreads(threads) {
    if (JSON.stringify(threads) !== JSON.stringify(this.threads)) this.threads = threads;
    // A reply's card depends on whether its thread exists.
    if (this.target?.threadId && this.isNewComment === Boolean(this.findThread(this.target.threadId))) this.open(this.target);
    else this.render();
  }
}
