-- What models have cost, in millionths of a dollar. It outlives an erasure, without the person.
CREATE TABLE spending (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER REFERENCES people,
    feature TEXT NOT NULL,
    at TEXT NOT NULL,
    spent INTEGER NOT NULL DEFAULT 0,
    -- The worst case in all, which counts in place of `spent` until it is settled or lapses.
    reserved INTEGER NOT NULL,
    lapses_at TEXT NOT NULL
);
CREATE INDEX spending_by_time ON spending (at);

-- An offer to the owner to run one command past the cost guard.
CREATE TABLE overrides (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    command TEXT NOT NULL,
    offered_at TEXT NOT NULL
);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    -- The thread that last showed it.
    thread_id INTEGER REFERENCES threads ON DELETE SET NULL,
    shown_after_message INTEGER NOT NULL DEFAULT 0,
    roster TEXT NOT NULL,
    symbol TEXT NOT NULL,
    rating TEXT,
    at TEXT NOT NULL,
    report_json TEXT NOT NULL
);
CREATE INDEX reports_of_person ON reports (person_id, id);
CREATE INDEX reports_by_symbol ON reports (person_id, symbol, id);
CREATE INDEX reports_of_thread ON reports (thread_id);

CREATE TABLE horizons (
    person_id INTEGER NOT NULL REFERENCES people,
    symbol TEXT NOT NULL,
    horizon TEXT NOT NULL,
    PRIMARY KEY (person_id, symbol)
);
