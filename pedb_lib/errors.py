"""Errors that a user can put right. The command line prints these without a traceback."""

import difflib
from collections.abc import Iterable


class PedbError(Exception):
    """A mistake in the input, or a missing resource. The message names the cause."""


class UnavailableError(PedbError):
    """A data set or model is not on this machine and could not be fetched."""


class DivergedError(PedbError):
    """The training loss blew up, so there is no result."""


class ChangedError(PedbError):
    """A model or a file changed while it was in use, so there is no result."""


def idle_weights(folder: object) -> PedbError:
    """Return the error for a folder of tuned weights that leave the model's outputs as they were."""
    return PedbError(f"The weights in {folder} change nothing, so any score would be the base model's.")


def check_choice(what: str, name: object, choices: Iterable[object]) -> None:
    """Raise a PedbError that suggests the nearest spelling, unless `name` is among the choices.

    `what` says in the message what is being chosen, such as "bias type".
    """
    known = list(choices)
    if name in known:
        return
    spellings = {str(choice).lower(): str(choice) for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), spellings, n=1)
    suggestion = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    raise PedbError(f"Unknown {what} {name!r}.{suggestion} Choose from: {', '.join(map(str, known))}.")
