"""The versions of the code that several methods share. Each is in the record of every result that it shapes.

Raise one when the same settings would give another result, and those that were stored become stale. A benchmark or a
method's file holds its own version.
"""

VERSIONS = {
    "corpus": 1,  # the texts that a file gives
    "own_data": 3,  # how a user's corpus, word list or benchmark file is read and scored, as against a registered one
    "models": 3,  # how models that are unlike the papers' are loaded and run
    "cda": 1,  # the counterfactuals that a text gets
    "senses": 2,  # the further rules, for every word list but the paper's
    "subjects": 2,  # the versions of a text about one person, and which texts are held out
    "trainer": 1,
    "post_hoc": 1,
    "consistency": 2,  # rotations, alignment, the swap map and the placebo, which reads every built-in list
}
