"""What a person typed, made plain before any parser reads it."""

import unicodedata


def tidy(text: str) -> str:
    """As typed on any keyboard: full-width forms, curly quotes, true minus signs, invisible marks."""
    # A pattern that ignores case takes the two Turkish forms of i for it, and `lower` does not.
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("’‘−–İı", "''--Ii"))
    return " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())


def tidy_lines(text: str) -> str:
    """With each line break kept as a semicolon."""
    return tidy("; ".join(filter(str.strip, text.splitlines())))
