"""The Jupyter kernel of a job. It runs this environment's own Python, whatever kernels the user has registered."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jupyter_client import KernelManager

LONGEST_SOCKET_FOLDER = 70  # bytes: the whole path of a kernel's socket may have about 100


class Kernel:
    """A handle with which another thread can end a job."""

    def __init__(self, manager: "KernelManager") -> None:
        self._manager = manager

    def kill(self) -> None:
        if process := getattr(self._manager.provisioner, "process", None):
            process.send_signal(signal.SIGKILL)


@contextmanager
def kernel_manager(log: Path, environment: Mapping[str, str], started: Callable[[Kernel], None]) -> Iterator[type]:
    """Yield a class for papermill. Its kernel talks over files, which cannot collide as ports do."""
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpec

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: object) -> None:
            super().__init__(**options, transport="ipc", ip=str(Path(sockets, "kernel")))
            started(Kernel(self))

        async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
            with log.open("ab") as file:  # a kernel can print tracebacks of its own as it shuts down
                await super().start_kernel(**options, stdout=file, stderr=file)

        @property
        def kernel_spec(self) -> KernelSpec:
            command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            escaped = {name: value.replace("$", "$$") for name, value in environment.items()}
            return KernelSpec(argv=command, language="python", env=escaped)

    is_too_long = len(os.fsencode(tempfile.gettempdir())) > LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="pedb-", dir="/tmp" if is_too_long else None) as sockets:
        yield OwnKernel
