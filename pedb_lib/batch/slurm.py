"""Run jobs as a Slurm array, through submitit.

The waiting is ours, on `squeue`. submitit asks `sacct`, which a cluster without accounting does not answer, and would
then wait for ever for a job that was killed.
"""

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import submitit

from pedb_lib.batch.job import Job
from pedb_lib.batch.local import Outcomes, run_locally, thread_limit
from pedb_lib.batch.profiles import Slurm
from pedb_lib.errors import PedbError
from pedb_lib.support.files import atomically
from pedb_lib.support.machine import NEEDS_GPU_VARIABLE
from pedb_lib.support.progress import say

USUAL_REASONS = ("None", "Priority", "Resources", "BeginTime", "JobArrayTaskLimit", "Prolog", "Cleaning")

# All in seconds.
WARNING = 90  # before its time is up, a job is told to requeue itself
LONGEST_POLL = 30
FILE_DELAY = 15  # a network file system may show a file late
LONGEST_SILENCE = 1800  # of the controller


def run_on_slurm(jobs: Sequence[Job], settings: Slurm, home: Path) -> Outcomes:
    """`home` must be on a file system that the nodes share. An interruption cancels the array."""
    for command in ("sbatch", "srun", "squeue", "scancel"):
        if not shutil.which(command):
            raise PedbError(f"--slurm needs Slurm's {command}, which is not on this machine's PATH.")
    home.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="pedb-", dir=home))
    outcomes = [folder / f"{number}.json" for number in range(len(jobs))]
    limits = thread_limit(settings.cpus)
    if settings.gpus:
        limits[NEEDS_GPU_VARIABLE] = "1"
    limited = [dataclasses.replace(job, environment=job.environment | limits) for job in jobs]
    waiting: dict[str, tuple[Job, Path]] | None = None
    explained = set(USUAL_REASONS)
    try:
        ids = _submit(limited, outcomes, settings, folder)
        waiting = dict(zip(ids, zip(jobs, outcomes, strict=True), strict=True))
        say(f"Submitted {len(ids)} jobs as {ids[0].split('_')[0]}. Slurm's logs are in {folder}")
        last_seen = dict.fromkeys(ids, time.monotonic())
        pause = 1.0
        while waiting:
            pause = min(pause * 1.05, LONGEST_POLL)
            time.sleep(pause)
            queued = _queued(folder.name)
            for reason in set(queued.values()) - explained:
                say(f"Slurm is keeping jobs waiting, for this reason: {reason}. Ctrl-C cancels them.")
                explained.add(reason)
            for number, (job, outcome) in list(waiting.items()):
                if number in queued:  # whatever it has written: a pre-empted job fails first, and then runs again
                    last_seen[number] = time.monotonic()
                elif outcome.is_file():
                    del waiting[number]
                    yield job, json.loads(outcome.read_text(encoding="utf-8"))
                elif time.monotonic() - last_seen[number] > FILE_DELAY + pause:
                    del waiting[number]
                    causes = "was cancelled, or ran out of memory or requeues"
                    yield job, f"Slurm job {number} did not finish: it {causes}. Slurm's logs are in {folder}"
    finally:
        if waiting != {}:
            subprocess.run(["scancel", f"--name={folder.name}"], check=False, env=_without_filters())
        for pickle in folder.glob("*.pkl"):
            pickle.unlink(missing_ok=True)


class _Task(submitit.helpers.Checkpointable):
    """Being checkpointable has submitit requeue it. The progress itself is in the store."""

    def __call__(self, job: Job, outcome: Path) -> None:
        outcome.unlink(missing_ok=True)
        with closing(run_locally([job])) as ended, atomically(outcome) as scratch:
            scratch.write_text(json.dumps(next(ended)[1]), encoding="utf-8")


def _submit(jobs: Sequence[Job], outcomes: Sequence[Path], settings: Slurm, folder: Path) -> list[str]:
    # Python is the batch process itself. Under srun the warning would reach the kernel too, and kill it.
    executor = submitit.SlurmExecutor(folder, settings.requeues, python=f"exec {shlex.quote(sys.executable)}")
    executor.update_parameters(
        job_name=folder.name,
        partition=settings.partition,
        account=settings.account,
        gres=f"gpu:{settings.gpus}" if settings.gpus else None,
        cpus_per_task=settings.cpus,
        mem=f"{settings.memory_gb}G" if settings.memory_gb else None,
        time=settings.minutes,
        array_parallelism=settings.parallel,
        use_srun=False,
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={"requeue": True, "signal": f"B:USR2@{min(WARNING, 15 * settings.minutes)}"},
    )
    try:
        return [submitted.job_id for submitted in executor.map_array(_Task(), jobs, outcomes)]
    except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
        raise PedbError(f"Slurm refused the jobs; see `slurm` in the profile. {str(error).strip()}") from None


def _without_filters() -> dict[str, str]:
    """A user's defaults for squeue and scancel would hide live jobs, which would then be taken for dead."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}


def _queued(name: str) -> dict[str, str]:
    """The jobs that are waiting, running or being requeued, each with why it waits."""
    deadline = time.monotonic() + LONGEST_SILENCE
    command = ["squeue", "--noheader", "--all", "--array", "--format=%i %r", f"--name={name}"]
    while True:
        answer = subprocess.run(command, capture_output=True, text=True, env=_without_filters())
        if answer.returncode == 0:
            lines = (line.partition(" ") for line in answer.stdout.splitlines())
            return {number: reason for number, _, reason in lines}
        if time.monotonic() > deadline:
            raise PedbError(f"Slurm has not answered for {LONGEST_SILENCE // 60} minutes: {answer.stderr.strip()}")
        time.sleep(LONGEST_POLL)
