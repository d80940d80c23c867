"""Text as it reads, whatever keys it was typed with."""

import unicodedata


def tidy(text: str) -> str:
    """Return the text with single spaces, straight apostrophes and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())
