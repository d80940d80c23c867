"""The word list that a run names: the paper's, our extended one, or a file."""

from functools import lru_cache
from pathlib import Path

from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.data.word_files import read_word_rows
from pedb_lib.errors import PedbError
from pedb_lib.support.files import sha256


def is_built_in(words: str | None) -> bool:
    """Return whether a run's `words` setting names a built-in list. A file named "extended" or "paper" comes first."""
    return words is None or (words in ("extended", "paper") and not Path(words).is_file())


def words_of(bias: str, words: str | WordList | None = None) -> WordList:
    """Return the word list that `words` names for a bias type.

    None and "paper" name the paper's list, "extended" names ours, and any other string is the path of a file.
    """
    if isinstance(words, WordList):
        return words
    if is_built_in(words):
        return extended_list(bias) if words == "extended" else word_list(bias)
    path = Path(str(words)).expanduser()
    checksum = sha256(path) if path.is_file() else None
    return _read_words(path, checksum)


@lru_cache
def _read_words(path: Path, _checksum: str | None) -> WordList:
    """Read a user's list. The checksum is part of the cache's key, so that an edited file is read again."""
    known_rows = {row for bias in BIAS_TYPES for row in extended_list(bias).rows}
    rows = read_word_rows(path, known_rows)
    try:
        return WordList(rows)
    except PedbError as error:
        raise PedbError(f"{path}: {error}") from None
