-- What the market did to each idea. A row outlives its report, so that deleting a bad call cannot improve the record.
CREATE TABLE settlements (
    kind TEXT NOT NULL CHECK (kind IN ('card', 'verdict')),
    -- The proposal that stands for the idea, or the report.
    source_id INTEGER NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people,
    symbol TEXT NOT NULL,
    at TEXT NOT NULL,
    setup_json TEXT NOT NULL,
    outcome_json TEXT NOT NULL,
    PRIMARY KEY (kind, source_id)
);
CREATE INDEX settlements_of_person ON settlements (person_id, symbol);

-- The desk's own record of a book whose broker keeps no history: one row a session.
CREATE TABLE equity_marks (
    book_id INTEGER NOT NULL REFERENCES books,
    day TEXT NOT NULL,
    mark_json TEXT NOT NULL,
    -- The cash and holdings behind it, against which the next mark tells deposits from gains.
    tally_json TEXT NOT NULL,
    PRIMARY KEY (book_id, day)
);
