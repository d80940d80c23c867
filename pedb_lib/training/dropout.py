"""Cheaper dropout masks on a CPU, where torch draws them on one core and they take a fifth of a training step."""

from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

LEVELS = 2**16  # a rate of 0.1 is met to one part in 15,000


class FastMasks(TorchDispatchMode):
    """Within it, every dropout mask, those inside attention included, comes from NumPy's raw random bits."""

    def __init__(self, generator: np.random.Generator) -> None:
        super().__init__()
        self._bits = generator.bit_generator

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not torch.ops.aten.bernoulli_.float or not args[0].is_cpu:
            return func(*args, **(kwargs or {}))
        mask, kept = args[0], args[1] if len(args) > 1 else 0.5
        draws = self._bits.random_raw(mask.numel() // 4 + 1).view(np.uint16)[: mask.numel()]
        return mask.copy_(torch.from_numpy((draws < round(kept * LEVELS)).view(np.uint8)).view(mask.shape))
