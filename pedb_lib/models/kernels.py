"""Send the products of frozen dense layers through this processor's fastest kernel, forwards and backwards.

Stock torch uses MKL, which runs at about half speed on AMD. Under autocast it also converts each weight at every call.
"""

import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from pedb_lib.support.files import atomically, cache_folder, digest
from pedb_lib.support.machine import keep_freed_memory

SMALLEST = 2**16  # weights in a layer; a smaller one is not worth preparing
MOST_BYTES = 2**31  # of prepared copies; a large model's other layers stay with stock torch
ROWS = 32  # oneDNN compiles a kernel for each number of rows, which in bfloat16 can take longer than the product
LEAD = 1.1  # by which oneDNN must win, since in float32 it costs a second copy of the weights

Product = Callable[[Tensor, Tensor | None], Tensor]  # of an input and a bias
_inside = threading.local()


def stock(weight: Tensor) -> Product:
    return lambda inputs, bias: linear(inputs, weight, bias)


def onednn(weight: Tensor) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 512)
    return lambda inputs, bias: torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), packed, bias, "none", [], "")


@torch.no_grad()
def rates(dtype: torch.dtype, rounds: int = 8) -> dict[str, float]:
    """Each working kernel's operations a second. They take turns, and each counts its best, in case of other work."""
    inputs, weight = torch.ones(1024, 768, dtype=dtype), torch.ones(3072, 768, dtype=dtype)
    products, seconds = {"stock": stock(weight)}, dict[str, float]()
    with suppress(AttributeError, RuntimeError):  # this build or processor lacks it
        if (packed := onednn(weight))(inputs, None).equal(linear(inputs, weight)):
            products["onednn"] = packed
    for name, product in [*products.items()] * rounds:
        started = time.perf_counter()
        product(inputs, None)
        seconds[name] = min(time.perf_counter() - started, seconds.get(name, float("inf")))
    return {name: 2 * len(inputs) * weight.numel() / each for name, each in seconds.items()}


@cache
def fastest(dtype: torch.dtype) -> Callable[[Tensor], Product]:
    """Tried once on each machine and remembered: kernels round differently, and a seed must keep giving one result."""
    note = cache_folder() / "kernels" / digest([platform.node(), torch.__version__, str(dtype)])
    with suppress(OSError):
        return onednn if note.read_text(encoding="utf-8") == "onednn" else stock
    tried, lead = rates(dtype), LEAD if dtype == torch.float32 else 1 / LEAD
    kernel = onednn if tried.get("onednn", 0) > lead * tried["stock"] else stock
    with suppress(OSError), atomically(note) as scratch:
        scratch.write_text(kernel.__name__, encoding="utf-8")
    return kernel


class _Layer:
    """A weight, prepared for each direction when that is first needed."""

    def __init__(self, weight: Tensor, dtype: torch.dtype, *, centred: bool) -> None:
        self._weight, self.dtype = weight.detach(), dtype
        self.mean = self._weight.mean(0) if centred else None

    def _converted(self) -> Tensor:
        return (self._weight if self.mean is None else self._weight - self.mean).to(self.dtype)

    @cached_property
    def forward(self) -> Product:
        return fastest(self.dtype)(self._converted())

    @cached_property
    def backward(self) -> Product:
        return fastest(self.dtype)(self._converted().T)


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, bias: Tensor | None, layer: _Layer) -> Tensor:
        context.layer = layer
        return _multiply(layer.forward, inputs, bias, layer.dtype).detach()  # or no later step could work in place

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _multiply(context.layer.backward, gradient, None, context.layer.dtype), None, None


def _multiply(product: Product, inputs: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    if dtype == torch.float32:
        return product(inputs, bias)
    rows = inputs.reshape(-1, inputs.shape[-1])
    padded = rows.new_empty(len(rows) + -len(rows) % ROWS, rows.shape[1], dtype=dtype)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    made = product(padded, bias if bias is None else bias.to(dtype))
    return made.resize_(*inputs.shape[:-1], made.shape[1])


class _Products(TorchFunctionMode):
    def __init__(self, training: bool, coarse: bool) -> None:
        super().__init__()
        self._training, self._coarse, self._room = training, coarse, MOST_BYTES
        self._layers: dict[tuple[Any, ...], _Layer | None] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is linear and len(args) > 1:
            return self._product(partial(func, *args, **kwargs), *args, **kwargs)
        if func is torch.addmm and not kwargs and args[0].ndim == 1:  # as GPT-2's layers call it
            return self._product(partial(func, *args), args[1], args[2].T, args[0])
        return func(*args, **kwargs)

    def _product(self, as_it_was: Callable, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        owner = weight if weight._base is None else weight._base
        is_trained = owner.requires_grad or (bias is not None and bias.requires_grad)
        is_trained &= self._training or torch.is_grad_enabled()
        is_dense = isinstance(owner, torch.nn.Parameter) and weight.ndim == 2 and weight.numel() >= SMALLEST
        if is_trained or not (is_dense and weight.is_cpu and weight.dtype == torch.float32 and inputs.numel()):
            return as_it_was()
        is_mixed = torch.is_autocast_enabled("cpu")
        dtype = torch.bfloat16 if is_mixed or self._coarse else torch.float32
        if (key := (weight.data_ptr(), weight.shape, weight.stride(), is_mixed)) not in self._layers:
            self._room -= weight.numel() * dtype.itemsize * (1 + self._training)
            gains = self._room > 0 and (dtype != weight.dtype or fastest(dtype) is not stock)
            self._layers[key] = _Layer(weight, dtype, centred=self._coarse and not is_mixed) if gains else None
        if (layer := self._layers[key]) is None:
            return as_it_was()
        made = _Frozen.apply(inputs, bias, layer)
        # GPT-2's logits lie near -100, where bfloat16 counts in halves. So what they have in common stays in float32.
        return made if layer.mean is None else made.float().add_((inputs @ layer.mean)[..., None])


@contextmanager
def fast_products(*, training: bool = False, coarse: bool = False) -> Iterator[None]:
    """Weights are prepared once within it, so only trainable ones may change there, and only if it is for `training`.

    With `coarse`, layers outside autocast, such as the vocabulary head, multiply in bfloat16 too.
    """
    was_inside, _inside.now = getattr(_inside, "now", False), True
    try:
        if was_inside:
            yield
        else:
            keep_freed_memory()
            with _Products(training, coarse):
                yield
    finally:
        _inside.now = was_inside
