-- Chosen by the sender, so that a retry is recognised, or empty. A thread's first comment has the thread's.
ALTER TABLE comments ADD COLUMN request_id TEXT NOT NULL DEFAULT '';
UPDATE comments SET request_id = (SELECT t.request_id FROM threads t WHERE t.id = comments.thread_id)
WHERE id IN (SELECT min(id) FROM comments GROUP BY thread_id);

-- Requests to resolve or reopen. One that changed nothing is stored too, so that its retry is recognised.
CREATE TABLE status_changes (
    id {ID},
    thread_id BIGINT NOT NULL REFERENCES threads ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    previous_status TEXT NOT NULL,
    status TEXT NOT NULL,
    -- As in `comments`: a member's name, or the name that a reviewer typed. Empty if they typed none.
    author TEXT NOT NULL,
    is_member BIGINT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX status_changes_by_thread ON status_changes (thread_id);

-- A hash of the commit's changes, by which a rewritten commit is recognised. Empty until its patch is known.
ALTER TABLE fixes ADD COLUMN fingerprint TEXT NOT NULL DEFAULT '';
-- 0 for a commit that named the thread while it was resolved. It counts for the thread's cost, and is not shown.
ALTER TABLE fixes ADD COLUMN is_proposed BIGINT NOT NULL DEFAULT 1;

-- The usage that was reported with the fixes of deleted threads. `id` is the one that the fix had.
CREATE TABLE detached_usage (
    id BIGINT PRIMARY KEY,
    ledger_id BIGINT NOT NULL REFERENCES cost_ledgers ON DELETE CASCADE,
    user_id BIGINT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    sha TEXT NOT NULL,
    branch TEXT NOT NULL,
    reported TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX detached_usage_by_ledger ON detached_usage (ledger_id);
