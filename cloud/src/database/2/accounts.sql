-- `active`, `locked_out` or `deleted`. A deleted user's row stays, renamed, as the author of their work in teams.
ALTER TABLE accounts ADD COLUMN status TEXT NOT NULL DEFAULT 'active';

-- The user who sent the invitation, or 0 if that was not stored.
ALTER TABLE team_invitations ADD COLUMN inviter_id BIGINT NOT NULL DEFAULT 0;

-- The tokens and invitation links that forms have created. A row outlives its token, so that a repeated
-- submission creates nothing.
CREATE TABLE issued_secrets (
    token_hash TEXT PRIMARY KEY,
    issuer_id BIGINT NOT NULL REFERENCES accounts
);

-- Withdraws the approvals of removed members, and of users who may have been locked out: those with no
-- password and no token. A server on which nobody has a password, such as the local one, has locked nobody out.
UPDATE tunnels SET nonce = '', is_public = 0
WHERE NOT EXISTS (
    SELECT 1 FROM repositories r JOIN memberships m ON m.account_id = r.account_id
    WHERE r.id = tunnels.repository_id AND m.user_id = tunnels.user_id
) OR (
    user_id IN (SELECT id FROM accounts WHERE password_hash = '')
    AND user_id NOT IN (SELECT user_id FROM tokens WHERE kind <> 'invitation')
    AND EXISTS (SELECT 1 FROM accounts WHERE password_hash <> '')
);

-- Version 1 did not record a lock-out. It is certain for a user with no password and no token who has been in
-- a team: joining one took a password, and only a lock-out removed a password.
UPDATE accounts SET status = 'locked_out'
WHERE is_team = 0 AND password_hash = '' AND id NOT IN (SELECT user_id FROM tokens)
AND EXISTS (SELECT 1 FROM accounts other WHERE other.password_hash <> '')
AND id IN (
    SELECT user_id FROM memberships WHERE account_id <> user_id
    UNION SELECT t.user_id FROM tunnels t JOIN repositories r ON r.id = t.repository_id WHERE r.account_id <> t.user_id
    UNION SELECT v.user_id FROM reviews v JOIN repositories r ON r.id = v.repository_id WHERE r.account_id <> v.user_id
);
