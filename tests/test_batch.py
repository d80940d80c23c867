"""`pedb run` when it is killed, shares its store, or has a job fail."""

import json
import re
import signal
from pathlib import Path

import pytest
from project import TABLES, TRAINING, Project, finish, stop, until

from pedb_lib import CrowsPairs, Run, Study
from pedb_lib.batch.local import divide_machine


def test_a_failed_job_is_named_with_its_log_and_notebook_and_the_others_finish(tmp_path):
    project = Project(tmp_path, TABLES, {"seeds": [0, 1, 2]})
    for marker in ("fail-0", "kill-1", "diverge-2"):
        (tmp_path / marker).touch()
    done = project.run("--jobs", 2, OMP_NUM_THREADS=6, CUDA_VISIBLE_DEVICES="4,5")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    summary = done.stderr[done.stderr.index("pedb: ") :]
    assert "ZeroDivisionError" in summary and "it was killed" in summary and "it diverged" in summary
    assert summary.count("log: ") == summary.count("notebook: ") == 3
    log, notebook = re.search(r"seed 0\n +log: (.*)\n +notebook: (.*)", summary).groups()
    assert "ZeroDivisionError" in Path(log).read_text() and "ZeroDivisionError" in Path(notebook).read_text()
    assert "0 absent\n1 absent\n2 stored" in (tmp_path / "runs/mine/mine.html").read_text()
    assert {tuple(line[1:]) for line in project.computed()} == {("3", "4"), ("3", "5")}


def test_ctrl_c_stops_every_job_and_two_commands_then_compute_the_rest_once(tmp_path):
    project = Project(tmp_path, TABLES, {"seeds": [0, 1, 2]})
    (tmp_path / "hold-1").touch()
    running = project.start()
    until(lambda: len(project.computed()) == 3)
    done = stop(running, signal.SIGINT)
    assert done.returncode == 130 and "the same command continues" in done.stderr and "Traceback" not in done.stderr
    assert [line[0] for line in project.computed()] == ["shared", "0", "1"]

    both = [project.start("--seeds", 1), project.start("--seeds", 1)]
    until(lambda: any("waiting for another" in log.read_text() for log in tmp_path.glob("store/executed/*/*.log")))
    (tmp_path / "hold-1").unlink()
    assert [finish(process).returncode for process in both] == [0, 0]
    assert [line[0] for line in project.computed()] == ["shared", "0", "1", "1"]


def test_a_killed_command_continues_its_training_and_a_dry_run_says_what_remains(tmp_path, tiny, study):
    project = Project(tmp_path / "project", TRAINING, {"paths": tiny})
    small = Run("tiny-bert", "prompt", length=4, token_budget=900, batch_size=8)
    Study(project.folder / "store", paths=tiny).score([small.but(seed=1)], on=[CrowsPairs()])
    finished = project.weights()
    (project.folder / "hold").touch()
    running = project.start()
    until((project.folder / "held").exists)
    stop(running, signal.SIGKILL)
    (project.folder / "hold").unlink()
    assert project.weights() == finished
    before = sorted(project.folder.rglob("*"))
    listed = project.run("--dry-run", "--seeds", 0, 1).stdout.splitlines()
    assert re.fullmatch(r"mine: 2 stored, 2 to compute, about \d+ s", listed[0])
    assert re.search(r"seed 0, .*to compute: training \(\d\d% done\), crows", listed[1])
    assert re.search(r"seed 1, .*stored: training, crows$", listed[2])
    assert sorted(project.folder.rglob("*")) == before
    done = project.run()
    assert done.returncode == 0 and "continuing from the checkpoint at step 3" in done.stderr
    undisturbed = study.weights(small.but(seed=0))
    assert project.weights() == sorted([*finished, (undisturbed / "trained.safetensors").read_bytes()])


def test_estimates_come_from_like_work_that_has_finished_and_from_nothing_else(study, tmp_path):
    run = Run("tiny-bert", "prompt", length=4, token_budget=1000)
    longer = run.but(token_budget=3000)
    assert study.duration([longer], [CrowsPairs()]).startswith("an unknown time")
    study.weights(run)
    (record,) = tmp_path.glob("store/tables/*/record.json")
    slower = json.loads(record.read_text())
    slower["summary"]["seconds"] = 100
    record.write_text(json.dumps(slower))
    assert study.duration([longer], [CrowsPairs()]) == "about 5 min, and more for 1 of unknown length"
    study.score([Run("tiny-bert")], on=[CrowsPairs()])
    assert study.duration([longer], [CrowsPairs()]) == "about 5 min"


def test_workers_divide_the_threads_and_take_gpus_in_turn(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,7")
    shares = [(share["OMP_NUM_THREADS"], share["CUDA_VISIBLE_DEVICES"]) for share in divide_machine(3)]
    assert shares == [("3", "2"), ("3", "7"), ("2", "2")]
    assert {share["OMP_NUM_THREADS"] for share in divide_machine(9)} == {"1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [("--jobs 0", "at least 1"), ("--jobs 2 --slurm", "set `parallel`"), ("--slurm", "needs Slurm's sbatch")],
)
def test_bad_options_are_refused(cli, monkeypatch, tmp_path, options, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=message):
        cli("run", "quick", "--out", tmp_path, *options.split())
