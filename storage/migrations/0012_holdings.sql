-- What a tracked book holds. Each row that has a price is mirrored in `stakes`.
CREATE TABLE holdings (
    book_id INTEGER NOT NULL REFERENCES books,
    symbol TEXT NOT NULL,
    holding_json TEXT NOT NULL,
    PRIMARY KEY (book_id, symbol)
);

-- A digest of the holdings that each tracked book was last given, so that the same ones again change nothing.
CREATE TABLE imported (
    book_id INTEGER PRIMARY KEY REFERENCES books,
    digest TEXT NOT NULL
);

-- A file awaiting its Confirm. It may hold account numbers, so it is deleted then, or after a day.
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    name TEXT NOT NULL,
    base64 TEXT NOT NULL,
    -- Raised by each preview, which kills the Confirm of the one before.
    revision INTEGER NOT NULL DEFAULT 0,
    preview_json TEXT,
    created_at TEXT NOT NULL
);
