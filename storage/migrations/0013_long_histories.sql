-- So that a command takes no longer as a history grows.
ALTER TABLE threads ADD COLUMN tokens INTEGER NOT NULL DEFAULT 0;
UPDATE threads SET tokens = (SELECT total(input_tokens + output_tokens) FROM messages WHERE thread_id = threads.id);

CREATE INDEX fills_of_symbol ON orders (book_id, json_extract(order_json, '$.instrument.symbol'), filled_at)
WHERE filled_at IS NOT NULL;
CREATE INDEX stop_outs ON orders (book_id, filled_at) WHERE role IN ('stop', 'liquidation') AND filled_at IS NOT NULL;

-- A search counts what is in its scope from this alone.
DROP INDEX documents_of_person;
CREATE INDEX documents_of_person ON documents (person_id, at, kind, embedded);
