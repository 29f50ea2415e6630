"""One SQLite file: the connection, its migrations, and a module for each group of tables."""
