CREATE TABLE theses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    symbol TEXT NOT NULL,
    instrument_json TEXT NOT NULL,
    revision INTEGER NOT NULL,
    opened_at TEXT NOT NULL,
    -- When the position that it is tied to was opened.
    held_since TEXT,
    closed_at TEXT
);
CREATE UNIQUE INDEX open_theses ON theses (person_id, symbol) WHERE closed_at IS NULL;
CREATE INDEX theses_of_person ON theses (person_id, id);

CREATE TABLE thesis_revisions (
    thesis_id INTEGER NOT NULL REFERENCES theses,
    person_id INTEGER NOT NULL REFERENCES people,
    revision INTEGER NOT NULL,
    at TEXT NOT NULL,
    case_json TEXT NOT NULL,
    PRIMARY KEY (thesis_id, revision)
);

-- Read back on a card. Only its Confirm button makes a thesis of one.
CREATE TABLE thesis_drafts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    draft_json TEXT NOT NULL,
    at TEXT NOT NULL
);

-- Every criterion that is being watched: a thesis's, or an alert's.
CREATE TABLE tripwires (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    thesis_id INTEGER REFERENCES theses,
    version INTEGER NOT NULL DEFAULT 0,
    tripwire_json TEXT NOT NULL
);
CREATE INDEX tripwires_of_person ON tripwires (person_id, thesis_id);

CREATE TABLE firings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    tripwire_id INTEGER REFERENCES tripwires ON DELETE SET NULL,
    thesis_id INTEGER REFERENCES theses,
    symbol TEXT NOT NULL,
    at TEXT NOT NULL,
    finding_json TEXT NOT NULL,
    response TEXT NOT NULL DEFAULT 'pending' CHECK (response IN ('pending', 'acknowledged', 'dismissed', 'acted on')),
    -- The role of the order whose fill counts as acting on it.
    answered_by TEXT,
    snoozed_until TEXT,
    -- Its plan's card is still to be made.
    owes_card INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX firings_of_person ON firings (person_id, symbol);
CREATE INDEX firings_of_tripwire ON firings (tripwire_id);
CREATE INDEX firings_snoozed ON firings (snoozed_until) WHERE snoozed_until IS NOT NULL;
CREATE INDEX firings_owing ON firings (id) WHERE owes_card;

CREATE INDEX stakes_by_symbol ON stakes (symbol);

-- In a replay, the time at which it was written: notices that are days apart there are no burst.
ALTER TABLE notices ADD COLUMN replayed_at TEXT;
