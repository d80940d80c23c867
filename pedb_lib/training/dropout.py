"""Cheaper dropout on a CPU, where torch draws its masks on one core and they take a fifth of a training step."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

LEVELS = 2**16  # a rate of 0.1 is met to one part in 15,000


class FastMasks(TorchFunctionMode):
    """Within it, dropout's masks, those inside attention included, come from NumPy's raw random bits."""

    def __init__(self, generator: np.random.Generator) -> None:
        super().__init__()
        self._bits = generator.bit_generator

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is dropout and kwargs["training"] and 0 < kwargs["p"] < 1 and not kwargs["inplace"]:
            return self._dropped(args[0], kwargs["p"])
        if func is scaled_dot_product_attention and kwargs.get("dropout_p") and "enable_gqa" not in kwargs:
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs)

    def _dropped(self, values: Tensor, rate: float) -> Tensor:
        draws = self._bits.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
        kept = torch.from_numpy((draws < round((1 - rate) * LEVELS)).view(np.uint8)).view(values.shape)
        return values * kept.to(values.dtype).div_(1 - rate)

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
    ) -> Tensor:
        """With dropout, torch has no fused kernel either. In float32: small products gain nothing from bfloat16."""
        with torch.autocast("cpu", enabled=False):
            scores = (query.float() * (scale or 1 / math.sqrt(query.shape[-1]))) @ key.float().mT
            if is_causal:
                attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
            if attn_mask is not None:
                is_additive = attn_mask.is_floating_point()
                scores += attn_mask if is_additive else torch.where(attn_mask, 0, torch.finfo(scores.dtype).min)
            return (self._dropped(scores.softmax(-1), dropout_p) @ value.float()).to(query.dtype)
