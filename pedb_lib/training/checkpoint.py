"""A training's state on disk, so that a killed one continues to the same weights.

The file's tensors are named "N.weights" for the Nth trained parameter, and "N.exp_avg" and so on for the optimiser's
state of it. Its metadata holds the progress, as JSON, and a checksum. No random state is kept, since every step seeds
itself.
"""

import json
import os
import time
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from pydantic import JsonValue
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.support.files import CHECKPOINT, atomically
from pedb_lib.support.progress import say

INTERVAL_VARIABLE = "PEDB_CHECKPOINT_SECONDS"  # sets a fixed interval, in place of the next two
INTERVAL = 60  # the fewest seconds between saves
# The fewest seconds of training for each second that a save took, so a large model on a slow disk is saved less often.
TRAINING_PER_SAVING = 30


@dataclass
class Progress:
    """What a training has done so far."""

    losses: list[float] = field(default_factory=list)  # one for each finished step
    steps: int = 0  # that the whole training has
    seconds: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)  # whatever the loss function tallies

    def summary(self) -> dict[str, JsonValue]:
        """Return the losses, the seconds and the counts, for the training's stored record."""
        return {"losses": list(self.losses), "seconds": round(self.seconds, 1), **self.counts}


class Checkpoint:
    """The file in a folder that keeps an optimiser's parameters and state, and the training's progress."""

    def __init__(self, folder: Path, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
        self._file = folder / CHECKPOINT
        self._optimiser = optimiser
        self._progress = progress
        self._parameters = optimiser.param_groups[0]["params"]
        self._interval = INTERVAL
        self._training_per_saving = TRAINING_PER_SAVING
        if chosen := os.environ.get(INTERVAL_VARIABLE):
            if not chosen.isdecimal():
                raise PedbError(f"{INTERVAL_VARIABLE} must be a whole number of seconds, not {chosen!r}.")
            self._interval = int(chosen)
            self._training_per_saving = 0
        self._due = time.monotonic() + self._interval

    def restore(self) -> None:
        """Set the parameters, the optimiser and the progress to what was saved, unless that is absent or damaged."""
        for leftover in self._file.parent.glob(".*"):  # of a save that was killed
            leftover.unlink()
        if not self._file.exists():
            return
        try:
            with safe_open(self._file, "pt") as saved:
                names = saved.keys()
                tensors = {name: saved.get_tensor(name) for name in names}
                metadata = saved.metadata()
            is_whole = metadata["checksum"] == _checksum(tensors, metadata["progress"])
        except (SafetensorError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            say(f"  the checkpoint {self._file} is damaged, so this training starts again")
            return

        self._load_tensors(tensors)
        done = json.loads(metadata["progress"])
        self._progress.losses = done["losses"]
        self._progress.seconds = done["seconds"]
        self._progress.counts.update(done["counts"])
        say(f"  continuing from the checkpoint at step {len(done['losses'])}")

    def save_if_due(self) -> None:
        """Save, if enough time has passed since the last save. A failure is reported, and the training goes on."""
        started = time.monotonic()
        if started < self._due:
            return
        tensors = self._tensors()
        progress = json.dumps(vars(self._progress))
        try:
            with atomically(self._file) as scratch:
                save_file(tensors, scratch, {"progress": progress, "checksum": _checksum(tensors, progress)})
        except (OSError, SafetensorError) as error:
            say(f"  training goes on without a new checkpoint: {error}")
        finished = time.monotonic()
        self._due = finished + max(self._interval, self._training_per_saving * (finished - started))

    def _tensors(self) -> dict[str, Tensor]:
        """Return the parameters and the optimiser's state, under their names in the file."""
        tensors = {}
        for number, parameter in enumerate(self._parameters):
            parts = {"weights": parameter, **self._optimiser.state.get(parameter, {})}
            for part, value in parts.items():
                tensors[f"{number}.{part}"] = value.detach().cpu().contiguous()
        return tensors

    def _load_tensors(self, tensors: dict[str, Tensor]) -> None:
        """Set the parameters and the optimiser's state to what `_tensors` once gave."""
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, value in tensors.items():
            number, part = name.split(".")
            if part == "weights":
                self._parameters[int(number)].data.copy_(value)
            else:
                state[int(number)][part] = value.clone()  # not a view of the file, which the next save replaces
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": dict(state)})


def _checksum(tensors: dict[str, Tensor], progress: str) -> str:
    total = zlib.crc32(progress.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().data, total)
    return str(total)
