"""English that messages and pages share."""

from collections.abc import Iterable


def listed(parts: Iterable[str]) -> str:
    """Join the parts as in "a, b and c"."""
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} and {last}" if others else last
