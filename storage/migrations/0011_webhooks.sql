CREATE TABLE endpoints (
    -- A hash of its address, which is a secret.
    id TEXT PRIMARY KEY,
    -- Whether events are written for it. What is waiting for one that is not stays until it expires.
    listening INTEGER NOT NULL,
    took_at TEXT,
    -- Of the last try, if it failed: an HTTP status or a word.
    trouble TEXT,
    rests_until TEXT,
    dropped INTEGER NOT NULL DEFAULT 0,
    dropped_at TEXT
);

-- A notice for a webhook. Its due_at is its next try and is never NULL, which keeps it from the chat apps.
ALTER TABLE notices ADD COLUMN endpoint TEXT REFERENCES endpoints;
ALTER TABLE notices ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE notices ADD COLUMN expires_at TEXT;
CREATE INDEX notices_by_endpoint ON notices (endpoint, id) WHERE endpoint IS NOT NULL;
