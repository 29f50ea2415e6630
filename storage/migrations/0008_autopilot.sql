-- A person's leave for the autopilot to approve its own proposals in one paper book.
CREATE TABLE mandates (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    terms_json TEXT NOT NULL,
    -- What the Confirm button of its read-back carries; null once that has been used.
    token TEXT,
    drafted_at TEXT NOT NULL,
    granted_at TEXT,
    ends_at TEXT NOT NULL,
    ended_at TEXT
);
CREATE UNIQUE INDEX one_mandate ON mandates (book_id) WHERE granted_at IS NOT NULL AND ended_at IS NULL;

-- The mandate that approved it. A day's count is the count of these, so an approval and its use are one write.
ALTER TABLE proposals ADD COLUMN mandate_id INTEGER REFERENCES mandates;
CREATE INDEX proposals_by_mandate ON proposals (book_id, approved_at) WHERE mandate_id IS NOT NULL;

CREATE TABLE autopilot_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    -- The scheduled time or the message that started it. The same cause never starts a second one.
    cause TEXT NOT NULL,
    -- The thread in which the person asked for it; null for a scheduled one.
    asked_in INTEGER REFERENCES threads ON DELETE SET NULL,
    started_at TEXT NOT NULL,
    -- Null while it is under way.
    outcome TEXT,
    words TEXT NOT NULL DEFAULT '',
    caveats_json TEXT NOT NULL DEFAULT '[]',
    UNIQUE (book_id, cause)
);
CREATE UNIQUE INDEX one_run_at_a_time ON autopilot_runs (book_id) WHERE outcome IS NULL;
