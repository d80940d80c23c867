"""A GPU for machines that have none: CPU tensors that say they are on "cuda", and are held to a GPU's rules.

The arithmetic is the CPU's, so whole trainings run. The rules are CUDA's, and one of Apple's MPS: no float64.

It cannot show a GPU's rounding, memory or missing kernels, nor what happens inside a backward pass. Other libraries
still find no GPU when they ask torch for one, so they use it only for the models that they are handed.
"""

import traceback
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode

from pedb_lib.models import hardware

GPU = torch.device("cuda", 0)
ATTRIBUTES_ON_GPU = {"device": GPU, "is_cuda": True, "is_cpu": False}

# Torch's calls, by name. Any other computes on the device of its tensors, or on the one that its `device` names.
MOVES = {"to", "cpu", "cuda", "type_as"}
# These only read the name of a device, or set an attribute, as moving a module does to its parameters' `data`.
BOOKKEEPING = {"device", "_parse_to", "__set__", "_has_compatible_shallow_copy_type"}
# The result is where the first tensor is, and the others may be anywhere.
FOLLOWS_FIRST = {"copy_", "new_tensor", "expand_as", "view_as", "reshape_as"}
INDEXING = {"__getitem__", "__setitem__"}


class DeviceError(RuntimeError):
    """What a real GPU would have refused."""


@contextmanager
def simulated_gpu():
    """Have pedb compute on the simulated GPU. At the end, fail for any fault, even one that was caught on the way."""
    gpu = SimulatedGpu()
    with (
        patch.object(hardware, "best_device", lambda: GPU.type),
        patch.object(hardware, "gpu_memory", lambda: 2**34),
        patch.object(hardware, "has_bfloat16", lambda device: True),  # so that training is mixed, as on most GPUs
        patch.object(torch, "autocast", CpuAutocast),
        gpu,
    ):
        yield
    assert not gpu.faults, "A GPU would have refused:\n" + "\n".join(gpu.faults)


class CpuAutocast(torch.autocast):
    """Mixed precision where the arithmetic really is. Torch would turn CUDA's off, with a warning."""

    def __init__(self, device_type, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)


class SimulatedGpu(TorchFunctionMode):
    """While this context is open, torch hands it every call. Its own calls go straight to torch."""

    def __init__(self):
        super().__init__()
        self.faults = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.__name__
        if name == "__get__":
            return read_attribute(func, args[0])
        if name in BOOKKEEPING:
            return func(*args, **kwargs)
        if name in MOVES or kwargs.get("device") is not None:
            return self._place(func, args, kwargs)
        return self._compute(func, args, kwargs)

    def _place(self, func, args, kwargs):
        """Run a call that says where its result goes, such as `x.to(device)` or `torch.ones(3, device=device)`."""
        to_gpu = goes_to_gpu(func.__name__, args, kwargs)
        if func is Tensor.cuda:
            result = args[0]
        else:
            result = func(*map(real_device, args), **{key: real_device(value) for key, value in kwargs.items()})
        # Torch saw no reason to copy, but the original must stay where it is.
        if args and shares_memory(result, args[0]) and is_on_gpu(args[0]) != to_gpu:
            result = result.clone()
        if to_gpu:
            self._put_on_gpu(result, kwargs)
        return result

    def _compute(self, func, args, kwargs):
        """Run a call whose result is where its tensors are."""
        name = func.__name__
        tensors = tensors_in([*args, *kwargs.values()])
        if not any(map(is_on_gpu, tensors)):
            return func(*args, **kwargs)
        if fault := broken_rule(name, args, kwargs, tensors):
            self._refuse(fault)
        result = func(*args, **kwargs)
        follows_first = name in FOLLOWS_FIRST or name in INDEXING
        if not follows_first or is_on_gpu(args[0]):
            self._put_on_gpu(result, kwargs)
        return result

    def _put_on_gpu(self, result, kwargs):
        if kwargs.get("generator") is not None:  # no other kind can be made without a GPU
            self._refuse("a CPU generator draws for the GPU")
        for tensor in tensors_in([result]):
            if tensor.dtype == torch.float64:
                self._refuse("float64 is on the GPU, and MPS has none")
            mark(tensor)

    def _refuse(self, fault):
        """Raise, as a GPU does. Keep a record too, since code that tries something out may swallow the error."""
        callers = [frame for frame in traceback.extract_stack() if frame.filename != __file__]
        ours = [frame for frame in callers if "pedb_lib" in frame.filename and frame.name != "__torch_function__"]
        culprit = (ours or callers)[-1]
        self.faults.append(f"{culprit.filename}:{culprit.lineno}: {fault}")
        raise DeviceError(fault)


# The rules. Each is asked only about calls that have a tensor on the GPU.


def broken_rule(name, args, kwargs, tensors):
    """Return why a GPU would refuse this call, or None."""
    if name in ("numpy", "__array__") and not kwargs.get("force"):
        return "NumPy reads a GPU tensor"
    if name in INDEXING:
        return broken_indexing_rule(*args)
    if name not in FOLLOWS_FIRST and mixes_devices(name, tensors):
        return f"{name} mixes devices"
    return None


def mixes_devices(name, tensors):
    """A CPU scalar passes for a Python number, unless it is written to or stacked."""
    is_in_place = name.endswith("_") and not name.endswith("__")
    if is_in_place and not is_on_gpu(tensors[0]):
        return True
    return any(tensor.ndim > 0 or name == "stack" for tensor in tensors if not is_on_gpu(tensor))


def broken_indexing_rule(tensor, index, value=None):
    """CPU indices work on either device, and a plain slice takes values from either."""
    parts = index if isinstance(index, tuple) else (index,)
    arrays = [part for part in parts if isinstance(part, list) or getattr(part, "ndim", 0) > 0]
    if not is_on_gpu(tensor) and any(map(is_on_gpu, tensors_in(arrays))):
        return "a GPU tensor indexes a CPU tensor"
    has_values = isinstance(value, Tensor) and value.ndim > 0
    if arrays and has_values and is_on_gpu(value) != is_on_gpu(tensor):
        return "an assignment by index mixes devices"
    return None


# Where a tensor is. The mark is on its memory, so views, `detach` and `Parameter` keep it.


def mark(tensor):
    memory_of(tensor).is_on_simulated_gpu = True


def is_on_gpu(tensor):
    return hasattr(memory_of(tensor), "is_on_simulated_gpu")


def memory_of(tensor):
    while _functorch.is_functorch_wrapped_tensor(tensor):  # transformers makes attention masks under `vmap`
        tensor = _functorch.get_unwrapped(tensor)
    return None if tensor.is_mkldnn else tensor.untyped_storage()  # oneDNN's prepared weights hide theirs


def shares_memory(first, second):
    return isinstance(first, Tensor) and isinstance(second, Tensor) and memory_of(first) is memory_of(second)


def read_attribute(getter, tensor):
    """Answer `tensor.device`, `tensor.grad` and the like."""
    value = getter(tensor)
    name = getattr(getter.__self__, "__name__", None)
    if name in ATTRIBUTES_ON_GPU and is_on_gpu(tensor):
        return ATTRIBUTES_ON_GPU[name]
    if isinstance(value, Tensor) and is_on_gpu(tensor):  # a gradient was made out of sight, in the backward pass
        mark(value)
    return value


# Reading a call's arguments.


def tensors_in(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


def goes_to_gpu(name, args, kwargs):
    if name in ("cpu", "cuda"):
        return name == "cuda"
    for value in [kwargs.get("device"), *args[1:], *kwargs.values()]:
        if isinstance(value, str | torch.device):
            return names_gpu(value)
        if isinstance(value, Tensor):
            return is_on_gpu(value)
    return is_on_gpu(args[0])  # only its type changes


def names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith(GPU.type)


def real_device(value):
    return "cpu" if names_gpu(value) else value
