"""The installed versions of other libraries, found without importing them."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version


@cache
def installed_version(package: str) -> str | None:
    """Return the package's version, or None if it is not installed."""
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def is_transformers_4() -> bool:
    """Say whether transformers is of version 4, and not 5."""
    return str(installed_version("transformers")).startswith("4.")
