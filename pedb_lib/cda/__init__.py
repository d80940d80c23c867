"""Word lists and Algorithm 1, on plain text."""

from pedb_lib.cda.augment import Augmenter, Family
from pedb_lib.cda.words import BIAS_TYPES, WordList, word_list
from pedb_lib.support.versions import VERSIONS

__all__ = ["BIAS_TYPES", "VERSION", "Augmenter", "Family", "WordList", "word_list"]

VERSION = VERSIONS["cda"]
