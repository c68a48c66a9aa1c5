-- A repository keeps its record when its key changes. `aliases` is a JSON array of its other keys.
ALTER TABLE repositories ADD COLUMN aliases TEXT NOT NULL DEFAULT '[]';
ALTER TABLE repositories ADD COLUMN root_commit TEXT NOT NULL DEFAULT '';
ALTER TABLE repositories ADD COLUMN registered_at TEXT NOT NULL DEFAULT '';
UPDATE repositories SET registered_at = '{NOW}';

-- GitHub's id of the repository, which a rename does not change, or 0.
ALTER TABLE cost_ledgers ADD COLUMN github_id BIGINT NOT NULL DEFAULT 0;

-- The repository that the user agreed for. Keys that the record gains later do not widen their consent.
ALTER TABLE cost_consents ADD COLUMN key TEXT NOT NULL DEFAULT '';
ALTER TABLE cost_consents ADD COLUMN root_commit TEXT NOT NULL DEFAULT '';
UPDATE cost_consents SET key = (SELECT r.key FROM repositories r WHERE r.id = cost_consents.ledger_id);

-- The repository's key when the user left its team, or empty. They are not shown a later one.
ALTER TABLE cost_consents ADD COLUMN key_at_removal TEXT NOT NULL DEFAULT '';
UPDATE cost_consents SET key_at_removal = key
WHERE NOT EXISTS (
    SELECT 1 FROM repositories r JOIN memberships m ON m.account_id = r.account_id
    WHERE r.id = cost_consents.ledger_id AND m.user_id = cost_consents.user_id
);

-- Ends the consent of users who were removed or locked out. The time of that was not stored, so consent
-- ends at the latest time that certainly precedes it: the start of the last day with recorded work.
UPDATE cost_consents SET revoked_at = coalesce((
    SELECT max(e.day) || 'T00:00:00Z' FROM cost_entries e
    WHERE e.ledger_id = cost_consents.ledger_id AND e.user_id = cost_consents.user_id
    AND e.day > substr(cost_consents.covers_from, 1, 10)
), covers_from)
WHERE revoked_at = '' AND (key_at_removal <> '' OR user_id IN (
    SELECT a.id FROM accounts a
    WHERE a.password_hash = '' AND NOT EXISTS (SELECT 1 FROM tokens t WHERE t.user_id = a.id)
    AND EXISTS (SELECT 1 FROM accounts other WHERE other.password_hash <> '')
));
