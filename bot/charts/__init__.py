"""Charts: what each shows, how that is gathered, and how it is drawn."""
