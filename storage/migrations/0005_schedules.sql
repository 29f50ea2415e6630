-- Work that recurs for a person, such as a brief. `kind` names what runs it.
CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    -- With none, it follows whichever book is active.
    book_id INTEGER REFERENCES books,
    kind TEXT NOT NULL,
    schedule_json TEXT NOT NULL,
    -- The time zone that `next_at` was worked out in.
    zone TEXT NOT NULL,
    next_at TEXT NOT NULL
);
CREATE UNIQUE INDEX one_schedule ON schedules (person_id, kind, coalesce(book_id, 0));
