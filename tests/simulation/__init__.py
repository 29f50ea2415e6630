"""The crash simulation: the real desk on a real database file, trading at the Alpaca stand-in through bad luck."""
