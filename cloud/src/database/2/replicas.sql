-- The state that replicas share.

-- `key` is a keyed hash of the limit and its subject. `restored_at` is the time, in milliseconds, at which
-- the subject has its whole quota again.
CREATE TABLE rate_limits (
    key TEXT PRIMARY KEY,
    restored_at BIGINT NOT NULL
);
CREATE INDEX rate_limits_by_time ON rate_limits (restored_at);

-- Pending device flows. Times are in milliseconds. `user_id` is 0 unless `status` is `approved`.
CREATE TABLE device_logins (
    device_code_hash TEXT PRIMARY KEY,
    user_code TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    address TEXT NOT NULL,
    status TEXT NOT NULL,
    user_id BIGINT NOT NULL DEFAULT 0,
    expires_at BIGINT NOT NULL,
    polled_at BIGINT NOT NULL DEFAULT 0
);

-- The server's processes. `lease_expires_at` is in milliseconds on the database's clock.
CREATE TABLE replicas (
    id BIGINT PRIMARY KEY,
    address TEXT NOT NULL,
    secret_fingerprint TEXT NOT NULL,
    public_urls TEXT NOT NULL,
    lease_expires_at BIGINT NOT NULL
);

-- The names that connected daemons offer. There are no foreign keys: readers skip a row whose token,
-- tunnel or replica is gone.
CREATE TABLE offers (
    id {ID},
    replica_id BIGINT NOT NULL,
    link_id BIGINT NOT NULL,
    instance_hash TEXT NOT NULL,
    user_id BIGINT NOT NULL,
    token_id BIGINT NOT NULL,
    label TEXT NOT NULL,
    tunnel_id BIGINT NOT NULL
);
CREATE INDEX offers_by_label ON offers (label);
CREATE INDEX offers_by_link ON offers (link_id);
CREATE INDEX offers_by_user ON offers (user_id, instance_hash);

-- The latest changes that affect routing, as JSON. Revisions are consecutive and in commit order.
CREATE TABLE link_changes (
    revision BIGINT PRIMARY KEY,
    changes TEXT NOT NULL
);

-- The replica that is writing this ledger's comments on GitHub, or 0.
ALTER TABLE cost_ledgers ADD COLUMN commenting_replica_id BIGINT NOT NULL DEFAULT 0;

-- These keep a publish and a denial from scanning every user's rows.
CREATE INDEX repositories_by_account ON repositories (account_id);
CREATE INDEX tunnels_by_label ON tunnels (label);
