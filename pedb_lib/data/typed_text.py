"""Text as it reads, whatever keys it was typed with."""

import unicodedata


def tidy(text: str) -> str:
    """Without stray spaces, curly apostrophes and decomposed accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())
