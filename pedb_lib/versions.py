"""The versions of the code that several methods share. Each is part of the key of every result that it shapes.

Raise one when the same settings would give another result. A benchmark or a method's file holds its own version.
"""

VERSIONS = {
    "corpus": 1,  # the texts that a file gives
    "cda": 1,  # the counterfactuals that a text gets
    "trainer": 1,
    "post_hoc": 1,
    "consistency": 2,  # rotations, alignment, the swap map and the placebo, which reads every built-in list
}
