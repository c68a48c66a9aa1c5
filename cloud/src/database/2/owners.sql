-- The user has published to this record, or uploaded a review to it, from a checkout with this key.
-- A team's admins can change a record's keys, but not these.
CREATE TABLE repository_uses (
    user_id BIGINT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    repository_id BIGINT NOT NULL REFERENCES repositories ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (user_id, repository_id, key)
);
INSERT INTO repository_uses (user_id, repository_id, key)
SELECT t.user_id, r.id, r.key FROM tunnels t JOIN repositories r ON r.id = t.repository_id WHERE t.nonce <> ''
UNION
SELECT v.user_id, r.id, r.key FROM reviews v JOIN repositories r ON r.id = v.repository_id;
