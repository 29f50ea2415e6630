"""The apps that people use. Each turns its events into `Incoming`, and cards into its own messages."""
