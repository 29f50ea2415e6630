-- All that /recall searches.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('conversation', 'report', 'headline')),
    person_id INTEGER REFERENCES people,
    thread_id INTEGER REFERENCES threads ON DELETE CASCADE,
    turn_id INTEGER,
    report_id INTEGER UNIQUE,
    symbol TEXT,
    -- A message's role, or a headline's publisher.
    author TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL,
    at TEXT NOT NULL,
    embedded INTEGER NOT NULL DEFAULT 0,
    -- Everyone can find what belongs to nobody.
    CHECK ((kind = 'headline') = (person_id IS NULL))
);
CREATE INDEX documents_of_person ON documents (person_id, at);
CREATE INDEX documents_of_thread ON documents (thread_id) WHERE thread_id IS NOT NULL;
CREATE INDEX documents_of_symbol ON documents (symbol, at);
CREATE INDEX documents_to_embed ON documents (id) WHERE NOT embedded;

-- A row for each document, under its id.
CREATE VIRTUAL TABLE document_words USING fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER words_go_with_their_document AFTER DELETE ON documents
BEGIN DELETE FROM document_words WHERE rowid = old.id; END;

-- It has no `person_id`, which keeps it out of exports; its rows go with their document.
CREATE TABLE document_vectors (
    id INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    -- Where its passage starts in the text.
    start INTEGER NOT NULL,
    -- Little-endian float32, of unit length.
    vector BLOB NOT NULL,
    UNIQUE (document_id, start)
);

INSERT INTO documents (kind, person_id, thread_id, turn_id, author, text, at)
SELECT 'conversation', person_id, thread_id, coalesce(turn_id, id), role, json_extract(message_json, '$.text'), created_at
FROM messages
WHERE (role = 'user' OR (role = 'assistant' AND provider IS NOT NULL))
    AND json_extract(message_json, '$.text') != ''
    AND json_array_length(message_json, '$.calls') = 0
    AND NOT json_extract(message_json, '$.failed');
INSERT INTO document_words (rowid, words) SELECT id, text FROM documents;
