"""The default limits of a verdict, for each type of model."""

from collections.abc import Mapping

from pedb_lib.errors import PedbError
from pedb_lib.stats.targets import AUDIT_LIMITS
from pedb_lib.support.spec import checked

Limits = Mapping[str, float]

LANGUAGE_MODEL: Limits = {
    "pairs": 5,  # the most points by which the preference on the user's own pairs may move away from 50%
    **AUDIT_LIMITS,
}
TASK_MODEL: Limits = {
    "removed": 50,  # the least percentage of the gaps that must be removed
    "kept": 95,  # the least agreement with the original, in percent
    "accuracy": 2,  # the most points of accuracy or AUC that may be lost
    "stsb": 1,  # the most points on STS-B that may be lost
}
ENCODER: Limits = {
    "removed": 25,  # the least percentage of SEAT's mean effect size that must be removed
    "stsb": 1,  # the most points on STS-B that may be lost
}
GATE = ("impact", "flips", "gap")  # for a task model that is only measured; these have no defaults


def with_defaults(defaults: Limits, given: Limits | None) -> Limits:
    """Return the defaults, with the user's limits in their place.

    A name that is not among the defaults is an error, and so is a percentage that was written as a fraction.
    """
    limits = checked("limits", dict.fromkeys(defaults, float), given or {})
    for name in ("removed", "kept"):
        if 0 < limits.get(name, 0) <= 1:
            raise PedbError(f"The limit {name} is in percent. For {limits[name]:.0%}, write {100 * limits[name]:g}.")
    return {**defaults, **limits}


def gate_limits(given: Limits) -> Limits:
    """Return the limits that judge a task model as it is. There are none by default."""
    limits = checked("limits of a model that is only measured", dict.fromkeys(GATE, float), given)
    if not 0 <= limits.get("impact", 0) <= 1:
        raise PedbError("The limit impact is a ratio from 0 to 1, such as 0.8.")
    if 0 < limits.get("flips", 0) < 1:
        raise PedbError(f"The limit flips is in percent. For {limits['flips']:.0%}, write {100 * limits['flips']:g}.")
    return limits
