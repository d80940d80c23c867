"""A user's project with one short notebook, for testing the commands that run notebooks."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil

PARAMETERS = "seeds = [0]\npaths = {}"

# Stores a table for each seed and one that all share, without torch. Files in the project make it wait or fail.
TABLES = """
import os, pathlib, time, pandas as pd, pedb_lib
from pedb_lib.study import result_log
def compute(name):
    with open("computed", "a") as file:
        print(name, os.environ.get("OMP_NUM_THREADS"), os.environ.get("CUDA_VISIBLE_DEVICES"), file=file)
    while pathlib.Path(f"hold-{name}").exists():
        time.sleep(0.1)
    if pathlib.Path(f"diverge-{name}").exists():
        result_log.write("failure", "it diverged")
    if pathlib.Path(f"kill-{name}").exists():
        os.kill(os.getpid(), 9)
    if pathlib.Path(f"kill-worker-{name}").exists():
        os.kill(os.getppid(), 9)
        time.sleep(60)
    return pd.DataFrame({"value": [1 / (not pathlib.Path(f"fail-{name}").exists())]})
for name in ["shared", *seeds]:
    print(name, "stored" if pedb_lib.Study().table({"name": name}, lambda: compute(name)) is not None else "absent")
"""

# Trains for each seed. While the file `hold` exists it stops after the third checkpoint.
TRAINING = """
import pathlib, time
from pedb_lib import CrowsPairs, Run, Study
study = Study(paths=paths)
if not study.read_only:
    from pedb_lib.training.checkpoint import Checkpoint
    def save_and_hold(self, save=Checkpoint.save_if_due):
        save(self)
        while len(self._progress.losses) == 3 and pathlib.Path("hold").exists():
            pathlib.Path("held").touch()
            time.sleep(0.1)
    Checkpoint.save_if_due = save_and_hold
runs = [Run("tiny-bert", "prompt", seed=seed, length=4, token_budget=900, batch_size=8) for seed in seeds]
scores = study.score(runs, on=[CrowsPairs()])
"""


class Project:
    def __init__(self, folder, code, parameters, **profile):
        self.folder = folder
        for name in ("notebooks", "params"):
            (folder / name).mkdir(parents=True)
        cells = [
            nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
            nbformat.v4.new_code_cell(code),
        ]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
        nbformat.write(notebook, folder / "notebooks/mine.ipynb")
        (folder / "params/mine.yaml").write_text(json.dumps({"sections": {"mine": parameters}, **profile}, default=str))

    def start(self, *arguments, **environment):
        variables = {"PEDB_STORE": self.folder / "store", "PEDB_CHECKPOINT_SECONDS": 0, **environment}
        return subprocess.Popen(
            [Path(sys.executable).with_name("pedb"), "run", "mine", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, **environment):
        return finish(self.start(*arguments, **environment))

    def computed(self):
        file = self.folder / "computed"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def weights(self):
        return sorted(file.read_bytes() for file in self.folder.glob("store/weights/*/trained.safetensors"))


def finish(process, seconds=300):
    try:
        output = process.communicate(timeout=seconds)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)
    finally:
        process.kill()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)


def stop(process, number):
    """Send the signal to the command alone, and see that its kernels end with it."""
    kernels = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    done = finish(process)
    assert kernels
    until(lambda: not any(map(_is_alive, kernels)), 20)
    return done


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
