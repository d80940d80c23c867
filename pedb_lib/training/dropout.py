"""Cheaper dropout on a CPU, where torch draws its masks on one core and they take a fifth of a training step."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

LEVELS = 2**16  # of one random draw; a rate of 0.1 is met to one part in 15,000


class FastMasks(TorchFunctionMode):
    """A context in which dropout's masks, those inside attention included, come from a NumPy generator's raw bits."""

    def __init__(self, generator: np.random.Generator) -> None:
        super().__init__()
        self._bits = generator.bit_generator

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: Sequence[type],
        args: Sequence[Tensor] = (),
        kwargs: dict[str, Tensor | float] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if func is dropout and kwargs["training"] and 0 < kwargs["p"] < 1 and not kwargs["inplace"]:
            return self._dropped(args[0], kwargs["p"])
        if func is scaled_dot_product_attention and kwargs.get("dropout_p") and "enable_gqa" not in kwargs:
            func = self._attention
        return func(*args, **kwargs)

    def _dropped(self, values: Tensor, rate: float) -> Tensor:
        """Return values × mask / (1 - rate), where each entry of the mask is 0 with the chance `rate`, and else 1."""
        count = values.numel()
        draws = self._bits.random_raw(count // 4 + 1).view(np.uint16)[:count]  # 64 raw bits make four draws
        is_kept = draws < round((1 - rate) * LEVELS)
        mask = torch.from_numpy(is_kept.view(np.uint8)).view(values.shape)
        return values * mask.to(values.dtype).div_(1 - rate)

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
        """Return dropout(softmax(scale × query @ key.T + mask)) @ value, as `scaled_dot_product_attention` does.

        The query, key and value are sequences × heads × tokens × head width. With dropout, torch has no fused kernel
        either. The work is done in float32, since small products gain nothing from bfloat16.
        """
        with torch.autocast("cpu", enabled=False):
            scale = scale or 1 / math.sqrt(query.shape[-1])
            scores = (query.float() * scale) @ key.float().mT
            if is_causal:
                attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
            if attn_mask is not None:
                is_additive = attn_mask.is_floating_point()
                scores += attn_mask if is_additive else torch.where(attn_mask, 0, torch.finfo(scores.dtype).min)
            weights = self._dropped(scores.softmax(-1), dropout_p)
            return (weights @ value.float()).to(query.dtype)
