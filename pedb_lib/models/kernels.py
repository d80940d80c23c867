"""Send the products of frozen dense layers through this processor's fastest kernel, forwards and backwards.

Stock torch uses MKL, which runs at about half speed on AMD. Under autocast it also converts each weight at every call.

A dense layer's product is `inputs @ weight.T + bias`, where the weight is outputs × inputs. A kernel is a function that
prepares a weight once and returns that product, as a function of the inputs and the bias.
"""

import math
import platform
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from pedb_lib.support.files import atomically, cache_folder, digest
from pedb_lib.support.machine import keep_freed_memory

SMALLEST = 2**16  # weights in a layer; a smaller one is not worth preparing
MOST_BYTES = 2**31  # of prepared copies; a large model's other layers stay with stock torch
# oneDNN compiles a kernel for each number of rows, which in bfloat16 can take longer than the product. So the rows are
# padded to a multiple of this.
ROWS = 32
ADVANTAGE = 1.1  # the factor by which oneDNN must win in float32, where it costs a second copy of the weights

Product = Callable[[Tensor, Tensor | None], Tensor]  # of the inputs and a bias
Kernel = Callable[[Tensor], Product]  # of a weight

_this_thread = threading.local()


@contextmanager
def fast_products(*, training: bool = False, coarse: bool = False) -> Iterator[None]:
    """Within this context, frozen dense layers on the CPU use the fastest kernel. Nested in itself, it does nothing.

    Weights are prepared once within it, so only trainable ones may change there, and only if it is for `training`.
    With `coarse`, layers outside autocast, such as the vocabulary head, multiply in bfloat16 too.
    """
    if getattr(_this_thread, "has_fast_products", False):
        yield
        return
    _this_thread.has_fast_products = True
    try:
        keep_freed_memory()
        with _Products(training, coarse):
            yield
    finally:
        _this_thread.has_fast_products = False


def stock(weight: Tensor) -> Product:
    """Return the weight's product by torch's own kernel."""
    return lambda inputs, bias: linear(inputs, weight, bias)


def onednn(weight: Tensor) -> Product:
    """Return the weight's product by oneDNN, which keeps a copy of the weight in its own memory layout."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 512)
    return lambda inputs, bias: torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), packed, bias, "none", [], "")


@torch.no_grad()
def rates(dtype: torch.dtype, rounds: int = 8) -> dict[str, float]:
    """Measure the floating-point operations a second of each kernel that works here, and return them by its name.

    The kernels take turns, and each counts its best round, in case the machine has other work.
    """
    inputs = torch.ones(1024, 768, dtype=dtype)
    weight = torch.ones(3072, 768, dtype=dtype)
    products = {"stock": stock(weight)}
    with suppress(AttributeError, RuntimeError):  # this build or processor lacks oneDNN
        product = onednn(weight)
        if product(inputs, None).equal(linear(inputs, weight)):
            products["onednn"] = product

    best_seconds = dict.fromkeys(products, math.inf)
    for _ in range(rounds):
        for name, product in products.items():
            started = time.perf_counter()
            product(inputs, None)
            best_seconds[name] = min(time.perf_counter() - started, best_seconds[name])
    operations = 2 * len(inputs) * weight.numel()
    return {name: operations / seconds for name, seconds in best_seconds.items()}


@cache
def fastest(dtype: torch.dtype) -> Kernel:
    """Return the kernel to use for this float type.

    The choice is made once on each machine and kept in the cache folder, because kernels round differently and a seed
    must keep giving one result.
    """
    note = cache_folder() / "kernels" / digest([platform.node(), torch.__version__, str(dtype)])
    with suppress(OSError):
        return onednn if note.read_text(encoding="utf-8") == "onednn" else stock
    measured = rates(dtype)
    needed = ADVANTAGE if dtype == torch.float32 else 1 / ADVANTAGE
    kernel = onednn if measured.get("onednn", 0) > needed * measured["stock"] else stock
    with suppress(OSError), atomically(note) as scratch:
        scratch.write_text(kernel.__name__, encoding="utf-8")
    return kernel


class _Layer:
    """A frozen weight, prepared for each direction when that is first needed.

    If it is `centred`, the mean of the weight's rows is taken out of each, and the caller must add its product back.
    """

    def __init__(self, weight: Tensor, dtype: torch.dtype, *, centred: bool) -> None:
        self._weight = weight.detach()
        self.dtype = dtype
        self.mean = self._weight.mean(0) if centred else None

    def _converted(self) -> Tensor:
        weight = self._weight if self.mean is None else self._weight - self.mean
        return weight.to(self.dtype)

    @cached_property
    def forward(self) -> Product:
        """The product `inputs @ weight.T + bias`."""
        return fastest(self.dtype)(self._converted())

    @cached_property
    def backward(self) -> Product:
        """The product `gradient @ weight`, which is the gradient of the inputs."""
        return fastest(self.dtype)(self._converted().T)


class _Frozen(torch.autograd.Function):
    """A prepared layer's product, whose gradient goes to the inputs alone."""

    @staticmethod
    def forward(context: FunctionCtx, inputs: Tensor, bias: Tensor | None, layer: _Layer) -> Tensor:
        context.layer = layer
        # Without `detach`, no later step could work on the result in place.
        return _multiply(layer.forward, inputs, bias, layer.dtype).detach()

    @staticmethod
    def backward(context: FunctionCtx, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _multiply(context.layer.backward, gradient, None, context.layer.dtype), None, None


def _multiply(product: Product, inputs: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
    """Apply a product in this float type, to inputs of any leading dimensions."""
    if dtype == torch.float32:
        return product(inputs, bias)
    rows = inputs.reshape(-1, inputs.shape[-1])
    padding = -len(rows) % ROWS
    padded = rows.new_empty(len(rows) + padding, rows.shape[1], dtype=dtype)
    padded[: len(rows)] = rows
    padded[len(rows) :] = 0
    outputs = product(padded, None if bias is None else bias.to(dtype))
    return outputs.resize_(*inputs.shape[:-1], outputs.shape[1])  # which drops the padding without a copy


class _Products(TorchFunctionMode):
    """Intercepts the calls by which dense layers multiply, and sends those of frozen layers to prepared kernels."""

    def __init__(self, training: bool, coarse: bool) -> None:
        super().__init__()
        self._training = training
        self._coarse = coarse
        self._bytes_left = MOST_BYTES
        self._layers: dict[Hashable, _Layer | None] = {}  # None for a weight that stays with stock torch

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: Sequence[type],
        args: Sequence[Tensor] = (),
        kwargs: dict[str, Tensor] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if func is linear and len(args) > 1:
            return self._product(partial(func, *args, **kwargs), *args, **kwargs)
        if func is torch.addmm and not kwargs and args[0].ndim == 1:  # as GPT-2's layers call it
            return self._product(partial(func, *args), inputs=args[1], weight=args[2].T, bias=args[0])
        return func(*args, **kwargs)

    def _product(
        self, stock_call: Callable[[], Tensor], inputs: Tensor, weight: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """Return `inputs @ weight.T + bias`, from a prepared layer if there can be one and else from `stock_call`."""
        if not (self._can_prepare(weight, bias) and inputs.numel()):
            return stock_call()
        layer = self._prepared(weight)
        if layer is None:
            return stock_call()
        outputs = _Frozen.apply(inputs, bias, layer)
        if layer.mean is None:
            return outputs
        # GPT-2's logits lie near -100, where bfloat16 counts in halves. So what they have in common stays in float32.
        return outputs.float().add_((inputs @ layer.mean)[..., None])

    def _can_prepare(self, weight: Tensor, bias: Tensor | None) -> bool:
        """Return whether these belong to a large dense layer, in float32 on the CPU, that is not being trained."""
        parameter = weight if weight._base is None else weight._base  # the weight may be a transposed view of it
        is_trainable = parameter.requires_grad or (bias is not None and bias.requires_grad)
        if is_trainable and (self._training or torch.is_grad_enabled()):
            return False
        is_dense = isinstance(parameter, torch.nn.Parameter) and weight.ndim == 2 and weight.numel() >= SMALLEST
        return is_dense and weight.is_cpu and weight.dtype == torch.float32

    def _prepared(self, weight: Tensor) -> _Layer | None:
        """Return the weight's prepared layer, or None if there is no room for one or it would be no faster."""
        is_mixed = torch.is_autocast_enabled("cpu")
        key = (weight.data_ptr(), weight.shape, weight.stride(), is_mixed)
        if key not in self._layers:
            dtype = torch.bfloat16 if is_mixed or self._coarse else torch.float32
            directions = 2 if self._training else 1
            self._bytes_left -= weight.numel() * dtype.itemsize * directions
            gains = self._bytes_left > 0 and (dtype != weight.dtype or fastest(dtype) is not stock)
            self._layers[key] = _Layer(weight, dtype, centred=self._coarse and not is_mixed) if gains else None
        return self._layers[key]
