"""Run jobs on this machine. Each worker is a thread that drives a kernel; the kernels do the computing."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from queue import SimpleQueue

from pedb_lib.batch.job import Job
from pedb_lib.batch.kernel import Kernel
from pedb_lib.support.machine import GPU_VARIABLES, cores, gpus, memory_bytes
from pedb_lib.support.progress import say

JOB_BYTES = 1.5e9  # of memory, before any model
BYTES_A_PARAMETER = 24  # as in full fine-tuning

Outcomes = Generator[tuple[Job, str | None], None, None]  # each job as it ends, with why it failed if it did


def default_workers(parameters: float) -> int:
    """Threads share out one model's work less well than jobs do. Each job needs room for a model of this size."""
    room_for = int(memory_bytes() / (JOB_BYTES + BYTES_A_PARAMETER * parameters))
    return len(gpus()) or max(1, min(cores(), room_for))


def run_locally(jobs: Sequence[Job], workers: int = 1) -> Outcomes:
    """Yield the outcomes. An interruption, or closing the generator, ends the kernels."""
    workers = max(1, min(workers, len(jobs)))
    free: SimpleQueue[dict[str, str]] = SimpleQueue()
    for share in divide_machine(workers):
        free.put(share)
    kernels: list[Kernel] = []

    def work(job: Job) -> str | None:
        share = free.get()
        try:
            say(job.title if workers == 1 else f"{job.title}; its log is {job.log}")
            return job.run(share, kernels.append, echo=workers == 1)
        finally:
            free.put(share)

    with ThreadPoolExecutor(workers) as pool:
        futures = {}
        try:
            for job in jobs:
                futures[pool.submit(work, job)] = job
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            running = {future for future in futures if not future.cancel()}
            while running:  # again and again, since one may be only just starting
                with suppress(KeyboardInterrupt):
                    for kernel in kernels:
                        kernel.kill()
                    running = wait(running, timeout=0.2).not_done


def divide_machine(workers: int) -> list[dict[str, str]]:
    """Environment variables that give each worker its threads, and the GPUs in turn."""
    if workers == 1:
        return [{}]
    each, spare = divmod(cores(), workers)
    devices = gpus()
    shares = []
    for number in range(workers):
        threads = each + 1 if number < spare else each
        share = thread_limit(max(1, threads))
        if devices:
            share |= dict.fromkeys(GPU_VARIABLES, devices[number % len(devices)])
        shares.append(share)
    return shares


def thread_limit(threads: int) -> dict[str, str]:
    """The environment variables that hold a process to so many threads."""
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
