"""Read what releases before 0.3 stored, in format 1. Nothing on disk is changed. No torch.

Their folders were named by a digest of the whole identity. The store finds those by working out today's key from each
record, once its identity is spelt as today's are.
"""

from pedb_lib.study.keys import PARTS, Identity

# They knew a built-in word list by its digest alone.
WORD_LISTS = {
    "8362cd677697fac1e2c429a2": "paper gender",
    "aba224dd29724ae75bd7df8c": "paper race",
    "55d29745f9c1ee68954cc44c": "paper religion",
    "b6c6c4d88d5f219450f253d8": "extended gender",
    "8af0cfc2e8af39b8550129bf": "extended gender",
    "4e88cd201d30d79ad539658f": "extended race",
    "b4b8468b4073cc1c935f5c83": "extended race",
    "026c96b03d4a5c446a41863e": "extended religion",
    "d8b718dd11d883f00faa3ab4": "extended religion",
    "ac6b8de3ec37db6f18dda2f9": "encoder pairs",
    "0445de117bfdb9b8d060bd1d": "encoder pairs",
}


def upgrade_identity(identity: Identity) -> Identity:
    """Today's identity for one of format 1."""
    upgraded: Identity = {}
    for name, value in identity.items():
        if name in PARTS and isinstance(value, dict):
            upgraded[name] = upgrade_identity(value)
        elif name == "words" and isinstance(value, str) and value in WORD_LISTS:
            upgraded["words"] = WORD_LISTS[value]
            upgraded["words_version"] = value
        elif name == "code":  # of a user's benchmark
            upgraded["code_version"] = value
        elif name != "trained_in":  # a training's summary has its precision
            upgraded[name] = value
    return upgraded
