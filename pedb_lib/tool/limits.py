"""The limits of a verdict, by kind of model."""

from collections.abc import Mapping

from pedb_lib.errors import PedbError
from pedb_lib.support.spec import checked

Limits = Mapping[str, float]

# `removed` and `kept` are the least, in percent. `perplexity` is the most, in percent, and the others in points.
LANGUAGE_MODEL: Limits = {"pairs": 5, "removed": 25, "accuracy": 2, "behaviours": 10, "perplexity": 2}
TASK_MODEL: Limits = {"removed": 50, "kept": 95, "accuracy": 2, "stsb": 1}
ENCODER: Limits = {"removed": 25, "stsb": 1}


def with_defaults(defaults: Limits, given: Limits | None) -> Limits:
    limits = checked("limits", dict.fromkeys(defaults, float), given or {})
    for name in ("removed", "kept"):
        if 0 < limits.get(name, 0) <= 1:
            raise PedbError(f"The limit {name} is in percent. For {limits[name]:.0%}, write {100 * limits[name]:g}.")
    return {**defaults, **limits}
