"""A training's state on disk, so that a killed one continues to the same weights.

No random state is kept, since every step seeds itself.
"""

import json
import os
import time
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.support.files import CHECKPOINT, atomically
from pedb_lib.support.progress import say

INTERVAL_VARIABLE = "PEDB_CHECKPOINT_SECONDS"
INTERVAL = 60
TRAINING_PER_SAVING = 30  # a large model on a slow disk is saved less often


@dataclass
class Progress:
    """What a training has done so far."""

    losses: list[float] = field(default_factory=list)
    steps: int = 0  # in all
    seconds: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)  # whatever the loss function tallies

    def summary(self) -> dict[str, Any]:
        return {"losses": self.losses, "seconds": round(self.seconds, 1), **self.counts}


class Checkpoint:
    def __init__(self, folder: Path, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
        self._file, self._optimiser, self._progress = folder / CHECKPOINT, optimiser, progress
        self._parameters = optimiser.param_groups[0]["params"]
        chosen = os.environ.get(INTERVAL_VARIABLE, "")
        if chosen and not chosen.isdecimal():
            raise PedbError(f"{INTERVAL_VARIABLE} must be a whole number of seconds, not {chosen!r}.")
        self._interval, self._stretch = (int(chosen), 0) if chosen else (INTERVAL, TRAINING_PER_SAVING)
        self._due = time.monotonic() + self._interval

    def restore(self) -> None:
        for leftover in self._file.parent.glob(".*"):
            leftover.unlink()
        if not self._file.exists():
            return
        try:
            with safe_open(self._file, "pt") as saved:
                tensors, notes = {name: saved.get_tensor(name) for name in saved.keys()}, saved.metadata()  # noqa: SIM118
            is_whole = notes["checksum"] == _checksum(tensors, notes["progress"])
        except (SafetensorError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            say(f"  the checkpoint {self._file} is damaged, so this training starts again")
            return
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, value in tensors.items():
            number, part = name.split(".")
            if part == "weights":
                self._parameters[int(number)].data.copy_(value)
            else:
                state[int(number)][part] = value.clone()  # not a view of the file, which the next save replaces
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": dict(state)})
        done = json.loads(notes["progress"])
        self._progress.losses, self._progress.seconds = done["losses"], done["seconds"]
        self._progress.counts.update(done["counts"])
        say(f"  continuing from the checkpoint at step {len(done['losses'])}")

    def save_if_due(self) -> None:
        if (started := time.monotonic()) < self._due:
            return
        tensors = {
            f"{number}.{part}": value.detach().cpu().contiguous()
            for number, parameter in enumerate(self._parameters)
            for part, value in {"weights": parameter, **self._optimiser.state.get(parameter, {})}.items()
        }
        progress = json.dumps(vars(self._progress))
        try:
            with atomically(self._file) as scratch:
                save_file(tensors, scratch, {"progress": progress, "checksum": _checksum(tensors, progress)})
        except (OSError, SafetensorError) as error:
            say(f"  training goes on without a new checkpoint: {error}")
        self._due = time.monotonic() + max(self._interval, self._stretch * (time.monotonic() - started))


def _checksum(tensors: dict[str, Tensor], progress: str) -> str:
    total = zlib.crc32(progress.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().data, total)
    return str(total)
