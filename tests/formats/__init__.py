"""A sample database of each format, as the code of its time wrote it: rows only, since migrations are the schema."""

import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from storage.db import shipped_migrations


def sample(version):
    return Path(__file__).with_name(f"{version:04}.sql")


def heading(version):
    digest = sha256(shipped_migrations()[version - 1].encode()).hexdigest()
    return f"-- Format {version}. Its migration's SHA-256: {digest}"


def tables(db):
    """The columns of each. A search index is read through its virtual table, not the ones that SQLite keeps for it."""
    found = {}
    for _, name, kind, *_ in sorted(db.execute("PRAGMA main.table_list")):
        if kind != "shadow" and name != "sqlite_schema":
            found[name] = ["rowid"] * (kind == "virtual") + [row[1] for row in db.execute(f"PRAGMA table_info({name})")]
    return found


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        lines = [heading(db.execute("PRAGMA user_version").fetchone()[0])]
        for table, columns in sorted(tables(db).items(), key=lambda each: each[0] != "sqlite_sequence"):
            quoted = ", ".join(f"quote({each})" for each in columns)
            if rows := [f"({','.join(row)})" for row in db.execute(f"SELECT {quoted} FROM {table} ORDER BY rowid")]:
                lines += [f"INSERT INTO {table} ({', '.join(columns)}) VALUES", ",\n".join(rows) + ";"]
    return "\n".join(lines) + "\n"


def build(version, path):
    with closing(sqlite3.connect(path)) as db:
        schema, rows = "\n".join(shipped_migrations()[:version]), sample(version).read_text("utf-8")
        db.executescript(f"BEGIN; {schema}\n{rows}\nPRAGMA user_version = {version}; COMMIT; PRAGMA journal_mode = WAL")
    return path
