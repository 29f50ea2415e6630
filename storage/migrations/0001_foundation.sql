-- Times are UTC text that sorts; money is decimal text; *_json columns hold the types of `core`.
-- Export and erasure find a person's rows by their `person_id` and `book_id` columns.

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    role TEXT NOT NULL CHECK (role IN ('owner', 'member')),
    name TEXT NOT NULL DEFAULT '',
    halted INTEGER NOT NULL DEFAULT 0,
    preferences_json TEXT NOT NULL DEFAULT '{}',
    active_book_id INTEGER,
    created_at TEXT NOT NULL
);
CREATE UNIQUE INDEX one_owner ON people (role) WHERE role = 'owner';

CREATE TABLE identities (
    platform TEXT NOT NULL,
    user_id TEXT NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (platform, user_id)
);

CREATE TABLE books (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    broker TEXT NOT NULL,
    name TEXT NOT NULL,
    live INTEGER NOT NULL DEFAULT 0,
    account_id TEXT,
    connected_at TEXT,
    -- Only what differs from the defaults.
    rules_json TEXT NOT NULL DEFAULT '{}',
    reconciled INTEGER NOT NULL DEFAULT 0,
    -- Orders placed before this have been read from the broker.
    seen_through TEXT,
    loss_locked_until TEXT,
    -- Its broker is not in the settings now.
    dormant INTEGER NOT NULL DEFAULT 0,
    -- A book that was reset or closed keeps its history.
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX book_names ON books (person_id, name) WHERE NOT closed;

-- Only a hash is kept, so the database cannot let anyone in.
CREATE TABLE access_codes (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people,
    expires_at TEXT NOT NULL
);

-- What the owner set from chat, for the whole desk.
CREATE TABLE saved_settings (
    name TEXT PRIMARY KEY,
    value_json TEXT NOT NULL
);

CREATE TABLE stakes (
    book_id INTEGER NOT NULL REFERENCES books,
    symbol TEXT NOT NULL,
    stake_json TEXT NOT NULL,
    PRIMARY KEY (book_id, symbol)
);

CREATE TABLE sentinel_passes (
    book_id INTEGER PRIMARY KEY REFERENCES books,
    -- Null for at once.
    next_at TEXT,
    pass_json TEXT
);

-- One row: when the desk was last known to be running.
CREATE TABLE heartbeat (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    at TEXT NOT NULL,
    -- While a catch-up is being made: when the outage began, and the last notice from before it ended.
    down_since TEXT,
    last_notice_id INTEGER
);

CREATE TABLE catch_ups (
    person_id INTEGER PRIMARY KEY REFERENCES people,
    facts_json TEXT NOT NULL
);

CREATE TABLE watchlist (
    person_id INTEGER NOT NULL REFERENCES people,
    symbol TEXT NOT NULL,
    instrument_json TEXT NOT NULL,
    PRIMARY KEY (person_id, symbol)
);

CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    text TEXT NOT NULL,
    UNIQUE (person_id, text)
);

CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    platform TEXT NOT NULL,
    address TEXT NOT NULL,
    title TEXT,
    focus TEXT,
    awaiting TEXT,
    summary TEXT,
    summarised_through INTEGER NOT NULL DEFAULT 0,
    updated_at TEXT NOT NULL
);
CREATE INDEX threads_of_person ON threads (person_id, updated_at);

CREATE TABLE current_threads (
    person_id INTEGER NOT NULL REFERENCES people,
    platform TEXT NOT NULL,
    address TEXT NOT NULL,
    thread_id INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    PRIMARY KEY (person_id, platform, address)
);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    thread_id INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    -- The id of the turn's first message; null on that message itself.
    turn_id INTEGER,
    role TEXT NOT NULL,
    message_json TEXT NOT NULL,
    provider TEXT,
    model TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    created_at TEXT NOT NULL
);
CREATE INDEX messages_of_thread ON messages (thread_id, id);

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT NOT NULL UNIQUE,
    person_id INTEGER NOT NULL REFERENCES people,
    book_id INTEGER NOT NULL REFERENCES books,
    thread_id INTEGER REFERENCES threads ON DELETE SET NULL,
    parent_id INTEGER REFERENCES proposals,
    -- What caused it. The same cause never makes a second one.
    cause TEXT NOT NULL,
    revision INTEGER NOT NULL,
    origin TEXT NOT NULL,
    status TEXT NOT NULL,
    request_json TEXT NOT NULL,
    plan_json TEXT NOT NULL,
    review_json TEXT NOT NULL,
    -- The card or standing rule that approved one that had no card of its own.
    authority TEXT,
    -- On real money, the revision that has had its first tap.
    armed_revision INTEGER,
    steps_json TEXT,
    steps_done INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    approved_at TEXT,
    expires_at TEXT NOT NULL,
    UNIQUE (person_id, cause)
);
CREATE INDEX proposals_by_status ON proposals (status, book_id);
CREATE INDEX proposals_of_thread ON proposals (thread_id, id);

CREATE TABLE orders (
    client_id TEXT PRIMARY KEY,
    book_id INTEGER NOT NULL REFERENCES books,
    -- Null for an order placed outside the desk.
    proposal_id INTEGER REFERENCES proposals,
    group_id TEXT NOT NULL,
    status TEXT NOT NULL,
    role TEXT NOT NULL,
    placed_at TEXT NOT NULL,
    filled_at TEXT,
    order_json TEXT NOT NULL,
    -- Only on the order of a ticket that the desk sent: what it takes to resolve it.
    ticket_json TEXT,
    refusal TEXT,
    missed_at TEXT,
    -- Tells the desk's own cancels from those made in the broker's app.
    cancel_asked INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX orders_by_role ON orders (book_id, role, placed_at);
CREATE INDEX orders_by_status ON orders (book_id, status);
CREATE INDEX orders_by_fill ON orders (book_id, filled_at);
CREATE INDEX orders_by_group ON orders (group_id);
CREATE INDEX orders_of_proposal ON orders (proposal_id);

CREATE TABLE paper_accounts (
    book_id INTEGER PRIMARY KEY REFERENCES books,
    cash TEXT NOT NULL,
    realised TEXT NOT NULL,
    opening_cash TEXT NOT NULL
);

CREATE TABLE paper_holdings (
    book_id INTEGER NOT NULL REFERENCES books,
    symbol TEXT NOT NULL,
    holding_json TEXT NOT NULL,
    PRIMARY KEY (book_id, symbol)
);

CREATE TABLE paper_orders (
    client_id TEXT PRIMARY KEY,
    book_id INTEGER NOT NULL REFERENCES books,
    group_id TEXT NOT NULL,
    is_open INTEGER NOT NULL,
    order_json TEXT NOT NULL,
    matched_through TEXT NOT NULL
);
CREATE INDEX paper_orders_open ON paper_orders (book_id, is_open);
CREATE INDEX paper_orders_by_group ON paper_orders (group_id);

CREATE TABLE paper_actions (
    book_id INTEGER NOT NULL REFERENCES books,
    symbol TEXT NOT NULL,
    kind TEXT NOT NULL,
    effective TEXT NOT NULL,
    PRIMARY KEY (book_id, symbol, kind, effective)
);

CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    thread_id INTEGER REFERENCES threads ON DELETE SET NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    facts_json TEXT NOT NULL,
    -- For a reminder.
    due_at TEXT,
    delivered INTEGER NOT NULL DEFAULT 0,
    UNIQUE (person_id, key)
);
CREATE INDEX notices_waiting ON notices (id) WHERE NOT delivered;

-- The apps that have taken a notice that is still owed to another.
CREATE TABLE deliveries (
    notice_id INTEGER NOT NULL REFERENCES notices ON DELETE CASCADE,
    platform TEXT NOT NULL,
    PRIMARY KEY (notice_id, platform)
);

CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    platform TEXT NOT NULL,
    address TEXT NOT NULL,
    -- The platform's name for the message that carries the buttons.
    message TEXT,
    buttons_json TEXT NOT NULL,
    proposal_id INTEGER REFERENCES proposals,
    revision INTEGER,
    -- The status that the message shows; null once it can change no more.
    shown_status TEXT,
    -- That revision as it was shown, to redraw it closed.
    proposal_json TEXT,
    created_at TEXT NOT NULL
);
CREATE INDEX cards_live ON cards (platform) WHERE shown_status IS NOT NULL;
CREATE INDEX cards_of_chat ON cards (person_id, platform, address, id);

-- What a button runs, when that is a command too long for the button to carry. `@3 /sell KO` is for book 3.
CREATE TABLE button_commands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    command TEXT NOT NULL,
    UNIQUE (person_id, command)
);

CREATE TABLE seen_events (
    key TEXT PRIMARY KEY,
    seen_at TEXT NOT NULL
);

CREATE TABLE market_cache (
    key TEXT PRIMARY KEY,
    value_json TEXT NOT NULL,
    fetched_at TEXT NOT NULL
);

CREATE TABLE replay_clock (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    now TEXT NOT NULL
);

-- The chain covers payload hashes, so that payloads can be erased and the chain still verify.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    person_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    payload_hash TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE TABLE audit_payloads (
    audit_id INTEGER PRIMARY KEY REFERENCES audit,
    person_id INTEGER NOT NULL REFERENCES people,
    payload TEXT NOT NULL
);
CREATE TRIGGER audit_is_never_updated BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER audit_is_never_deleted BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER audit_payloads_are_never_updated BEFORE UPDATE ON audit_payloads
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
