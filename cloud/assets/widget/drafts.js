// Unsent text. Storage is the source of truth: every edit is written at once, and all tabs read from it.

import { isInMemoryOnly, listKeys, readJson, removeItem, writeItem } from "./storage.js";

/** @import { Anchor, Thread } from "./server.js" */
/**
 * @typedef {{key: string, anchor: Anchor, threadId?: number}} DraftTarget A new thread, or a reply to `threadId`.
 * @typedef {DraftTarget & {body: string, requestId: string, updatedAt: number}} Draft
 */

const DRAFT_PREFIX = "draft:";
/** An empty draft is a tombstone. Without it, another tab would restore a sent draft from its in-memory copy. */
const TOMBSTONE_TTL_MS = 7 * 86_400_000;

/** `crypto.randomUUID` would require HTTPS. */
function generateId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/**
 * @param {Anchor} anchor
 * @returns {DraftTarget}
 */
export function createThreadTarget(anchor) {
  return { key: DRAFT_PREFIX + generateId(), anchor };
}

/**
 * Copies the anchor of the thread, so that the reply can become a new thread if that one is deleted.
 * @param {Thread} thread
 * @returns {DraftTarget}
 */
export function createReplyTarget({ id, route, selector, text }) {
  return { key: `${DRAFT_PREFIX}reply-${id}`, anchor: { route, selector, text }, threadId: id };
}

/**
 * @param {DraftTarget} target
 * @returns {Draft}
 */
export function readDraft(target) {
  const stored = readJson(target.key);
  return stored?.body ? stored : { ...target, body: "", requestId: generateId(), updatedAt: 0 };
}

/**
 * Keeps the request id until the draft is empty, so that the server can deduplicate a retry.
 * @param {DraftTarget} target
 * @param {string} body
 */
export function writeDraft(target, body) {
  writeItem(target.key, JSON.stringify({ ...readDraft(target), body, updatedAt: Date.now() }));
}

/**
 * @param {DraftTarget} target
 * @param {string} text
 */
export function appendToDraft(target, text) {
  writeDraft(target, readDraft(target).body + text);
}

/**
 * Clears a draft that the server has acknowledged. Text typed during the request moves to `replyTarget`.
 * @param {Draft} sent
 * @param {DraftTarget} replyTarget
 */
export function completeDraft(sent, replyTarget) {
  const { body, requestId } = readDraft(sent);
  if (requestId !== sent.requestId) return;
  writeDraft(sent, "");
  const unsentText = body.startsWith(sent.body) ? body.slice(sent.body.length) : body;
  if (unsentText.trim()) appendToDraft(replyTarget, unsentText);
}

/** @returns {Draft[]} */
export function listDrafts() {
  return listKeys(DRAFT_PREFIX).map(readJson).filter((draft) => draft?.body?.trim());
}

export function removeExpiredTombstones() {
  for (const key of listKeys(DRAFT_PREFIX)) {
    const draft = readJson(key);
    if (draft?.body === "" && draft.updatedAt < Date.now() - TOMBSTONE_TTL_MS && !isInMemoryOnly(key)) removeItem(key);
  }
}
