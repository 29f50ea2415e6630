-- Changes of rules that were read back on a card. Only a press of its Confirm button acts on one.
CREATE TABLE rule_drafts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    -- What caused it. The same cause never makes a second one.
    cause TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'confirmed', 'cancelled', 'expired')),
    changes_json TEXT NOT NULL,
    unread_json TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    UNIQUE (person_id, cause)
);

-- Confirmed loosenings in their cooling period. A row goes when it ends; the audit trail keeps the history.
CREATE TABLE waiting_rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    field TEXT NOT NULL,
    subject TEXT NOT NULL,
    figure TEXT,
    confirmed_at TEXT NOT NULL,
    due_at TEXT NOT NULL,
    UNIQUE (book_id, field, subject)
);
