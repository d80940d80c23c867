"""One execution of a notebook by papermill, in this environment's own Python."""

import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pedb_lib.study import result_log
from pedb_lib.support.files import atomically
from pedb_lib.support.progress import EXCERPT

USER_ERRORS = ("PedbError", "UnavailableError", "DivergedError", "ChangedError")
LONGEST_SOCKET_FOLDER = 70  # bytes: the whole path of a kernel's socket may have about 100


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    notebook: Path
    parameters: dict[str, Any]
    environment: dict[str, str]
    executed: Path  # where the executed copy goes, even if it fails

    @property
    def log(self) -> Path:
        return self.executed.with_suffix(".log")

    @property
    def result_log(self) -> Path:
        return self.executed.with_suffix(".jsonl")

    def run(self, environment: Mapping[str, str], started: Callable[["Kernel"], None], *, echo: bool) -> str | None:
        """Return why it failed, if it did. Its standard error goes to the log, and with `echo` to ours as well."""
        # A kernel cannot tell a terminal from a file, which should not get a line every second.
        interval = os.environ.get("TQDM_MININTERVAL", "1" if echo and sys.stderr.isatty() else "15")
        variables = {**self.environment, **environment, "TQDM_MININTERVAL": interval}
        failure, short = None, "/tmp" if len(os.fsencode(tempfile.gettempdir())) > LONGEST_SOCKET_FOLDER else None
        try:
            with (
                atomically(self.result_log) as asked,
                atomically(self.executed) as copy,
                tempfile.TemporaryDirectory(prefix="pedb-", dir=short) as folder,
            ):
                asked.touch()
                variables[result_log.LEDGER_VARIABLE] = str(asked)
                shutil.copyfile(self.notebook, copy)  # so that an earlier run's copy is never shown as this one's
                failure = self._execute(copy, Path(folder), variables, started, _Log(self.log, echo))
                _drop_progress(copy)
            failure = failure or "\n".join(result_log.read(self.result_log, "failure")) or None
        except OSError as error:
            failure = failure or str(error)
        _Log(self.log, echo=False).write(f"\n{self.title}: {failure or 'finished'}\n")
        return failure

    def _execute(
        self, copy: Path, scratch: Path, variables: dict[str, str], started: Callable[["Kernel"], None], log: "_Log"
    ) -> str | None:
        import papermill

        kernel = _own_kernel(scratch, self.log, variables, started)
        try:
            papermill.execute_notebook(
                *(
                    str(path).replace("{", "{{").replace("}", "}}") for path in (self.notebook, copy)
                ),  # it fills in braces
                self.parameters,
                kernel_name="python3",
                kernel_manager_class=kernel,
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                autosave_cell_every=0,
                stderr_file=log,
            )
        except papermill.PapermillExecutionError as error:
            return error.evalue if error.ename in USER_ERRORS else f"{error.ename}: {error.evalue}"
        except RuntimeError as error:
            return f"{error}; it was killed, perhaps for lack of memory."
        except Exception as error:  # whatever it is, the other jobs go on
            return f"{type(error).__name__}: {error}"
        return None


def _drop_progress(executed: Path) -> None:
    """The log has it, less what is for the terminal alone."""
    notebook = json.loads(executed.read_text(encoding="utf-8"))
    for cell in (cell for cell in notebook["cells"] if "outputs" in cell):
        cell["outputs"] = [output for output in cell["outputs"] if output.get("name") != "stderr"]
    executed.write_text(json.dumps(notebook, indent=1), encoding="utf-8")


class Kernel:
    """A handle with which another thread can end a job."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def kill(self) -> None:
        if process := getattr(self._manager.provisioner, "process", None):
            process.send_signal(signal.SIGKILL)


def _own_kernel(sockets: Path, log: Path, environment: Mapping[str, str], started: Callable[[Kernel], None]) -> type:
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpec

    class OwnKernel(AsyncKernelManager):
        """Ignores the user's registered kernels, and talks over files, which cannot collide as ports do."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options, transport="ipc", ip=str(sockets / "kernel"))
            started(Kernel(self))

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            with log.open("ab") as file:  # a kernel can print tracebacks of its own as it shuts down
                await super().start_kernel(**options, stdout=file, stderr=file)

        @property
        def kernel_spec(self) -> KernelSpec:
            command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            escaped = {name: value.replace("$", "$$") for name, value in environment.items()}
            return KernelSpec(argv=command, language="python", env=escaped)

    return OwnKernel


class _Log:
    def __init__(self, path: Path, echo: bool) -> None:
        self._path, self._echo = path, echo

    def write(self, text: str) -> None:
        if self._echo:
            sys.stderr.write(text)
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:  # a full disk is reported elsewhere
            lines = text.replace("\r", "\n").splitlines(keepends=True)
            file.writelines(line for line in lines if not line.startswith(EXCERPT))

    def flush(self) -> None:
        sys.stderr.flush()
