"""One execution of a notebook by papermill, in this environment's own Python."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pedb_lib.batch.kernel import Kernel, kernel_manager
from pedb_lib.study import result_log
from pedb_lib.support.files import atomically
from pedb_lib.support.progress import EXCERPT

USER_ERRORS = ("PedbError", "UnavailableError", "DivergedError", "ChangedError")


@dataclass(frozen=True, eq=False)
class Job:
    """A notebook, with its parameters and the environment variables that its kernel gets."""

    title: str
    notebook: Path
    parameters: dict[str, object]
    environment: dict[str, str]
    executed: Path  # where the executed copy goes, even if it fails

    @property
    def log(self) -> Path:
        return self.executed.with_suffix(".log")

    @property
    def result_log(self) -> Path:
        return self.executed.with_suffix(".jsonl")

    def run(self, environment: Mapping[str, str], started: Callable[[Kernel], None], *, echo: bool) -> str | None:
        """Return why it failed, if it did. Its standard error goes to the log, and with `echo` to ours as well."""
        # A kernel cannot tell a terminal from a file, which should not get a line every second.
        interval = "1" if echo and sys.stderr.isatty() else "15"
        variables = {**self.environment, **environment}
        variables["TQDM_MININTERVAL"] = os.environ.get("TQDM_MININTERVAL", interval)
        failure = None
        try:
            with atomically(self.result_log) as results, atomically(self.executed) as copy:
                results.touch()
                variables[result_log.VARIABLE] = str(results)
                shutil.copyfile(self.notebook, copy)  # so that an earlier run's copy is never shown as this one's
                with kernel_manager(self.log, variables, started) as manager:
                    failure = self._execute(copy, manager, _Log(self.log, echo))
                _drop_progress(copy)
            failure = failure or "\n".join(result_log.read(self.result_log, "failure", str)) or None
        except OSError as error:
            failure = failure or str(error)
        _Log(self.log, echo=False).write(f"\n{self.title}: {failure or 'finished'}\n")
        return failure

    def _execute(self, copy: Path, manager: type, log: "_Log") -> str | None:
        import papermill

        try:
            papermill.execute_notebook(
                _for_papermill(self.notebook),
                _for_papermill(copy),
                self.parameters,
                kernel_name="python3",
                kernel_manager_class=manager,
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


def _for_papermill(path: Path) -> str:
    """It would take braces for places to fill in."""
    return str(path).replace("{", "{{").replace("}", "}}")


def _drop_progress(executed: Path) -> None:
    """The log has it, less what is for the terminal alone."""
    notebook = json.loads(executed.read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        if "outputs" in cell:
            cell["outputs"] = [output for output in cell["outputs"] if output.get("name") != "stderr"]
    executed.write_text(json.dumps(notebook, indent=1), encoding="utf-8")


class _Log:
    """The file to which papermill writes a notebook's standard error."""

    def __init__(self, path: Path, echo: bool) -> None:
        self._path = path
        self._echo = echo

    def write(self, text: str) -> None:
        if self._echo:
            sys.stderr.write(text)
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:  # a full disk is reported elsewhere
            lines = text.replace("\r", "\n").splitlines(keepends=True)
            file.writelines(line for line in lines if not line.startswith(EXCERPT))

    def flush(self) -> None:
        sys.stderr.flush()
