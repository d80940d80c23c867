"""`pedb run --slurm` on a real one-node Slurm, which these tests start and stop. It has no accounting."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from project import TABLES, TRAINING, Project, finish, until

from pedb_lib import Run

CONFIGURATION = """
ClusterName=pedb
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=10
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=5
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=small Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def on_loopback(*daemon):
    """Slurm listens at the address of the host's name, so the daemon gets a host name of its own."""
    return subprocess.Popen(["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh", *daemon])


def end(process):
    process.terminate()
    process.wait(60)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    missing = [name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name)]
    assert not missing, "on Debian: apt-get install slurmctld slurmd slurm-client munge"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        stack.callback(end, subprocess.Popen(["munged", "--foreground", f"--socket={folder}/munge.socket", *files]))
        until((folder / "munge.socket").exists, 30)
        stack.callback(end, on_loopback("slurmctld", "-D"))
        stack.callback(end, on_loopback("slurmd", "-D"))
        until(lambda: "idle" in ask("sinfo").split(), 60)
        daemons = psutil.Process().children(recursive=True)
        sockets = [each for daemon in daemons for each in daemon.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert subprocess.run(["sacct"], capture_output=True).returncode != 0
        yield
        ask("scancel", "--user=root")
        until(lambda: not ask("squeue", "--noheader"), 60)


def test_an_array_runs_every_unit_and_names_those_that_fail_or_vanish(tmp_path):
    settings = {"partition": "urgent", "minutes": 7}
    project = Project(tmp_path / "it's here", TABLES, {"seeds": [0, 1, 2]}, slurm=settings)
    for marker in ("hold-0", "kill-worker-0", "fail-1"):
        (project.folder / marker).touch()
    running = project.start("--slurm")
    until(lambda: "0" in [line[0] for line in project.computed()])
    first, *asked = ask("squeue", "--noheader", "--array", "--sort=i", "--format=%i %P %l").splitlines()[0].split()
    assert first.endswith("_0") and asked == ["urgent", "7:00"]
    (project.folder / "hold-0").unlink()
    done = finish(running)
    summary = done.stderr[done.stderr.index("pedb: ") :]
    assert done.returncode == 1 and f"job {first} did not finish" in summary and "ZeroDivisionError" in summary
    assert "0 absent\n1 absent\n2 stored" in (project.folder / "runs/mine/mine.html").read_text()
    assert sorted(line[0] for line in project.computed()) == ["0", "1", "2", "shared"]
    assert not list(project.folder.rglob("*.pkl"))


@pytest.mark.parametrize("event", ["pre-empted", "timed out"])
def test_an_interrupted_job_is_requeued_and_continues_to_the_same_weights(event, tmp_path, tiny, study):
    settings = {"minutes": 2 if event == "timed out" else 30}
    project = Project(tmp_path / "project", TRAINING, {"paths": tiny}, slurm=settings)
    (project.folder / "hold").touch()
    running = project.start("--slurm")
    until((project.folder / "held").exists)
    if event == "pre-empted":
        ask("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
    until(lambda: "PENDING" in ask("squeue", "--noheader", "--partition=small", "--format=%T"), 200)
    (project.folder / "hold").unlink()
    done = finish(running)
    assert done.returncode == 0, done.stderr
    (log,) = project.folder.glob("store/executed/*/*.log")
    assert "continuing from the checkpoint at step 3" in log.read_text()
    undisturbed = study.weights(Run("tiny-bert", "prompt", seed=0, length=4, token_budget=900, batch_size=8))
    assert project.weights() == [(undisturbed / "trained.safetensors").read_bytes()]


def test_ctrl_c_cancels_the_array(tmp_path):
    project = Project(tmp_path, TABLES, {"seeds": [0, 1, 2]})
    (tmp_path / "hold-shared").touch()
    running = project.start("--slurm")
    until(project.computed)
    running.send_signal(signal.SIGINT)
    assert finish(running).returncode == 130
    until(lambda: not ask("squeue", "--noheader"), 60)


@pytest.mark.parametrize(("settings", "message"), [({"partition": "nowhere"}, "partition"), ({"gpus": 1}, "gres")])
def test_what_the_cluster_refuses_is_one_message(tmp_path, settings, message):
    done = Project(tmp_path, TABLES, {"seeds": [0, 1]}, slurm=settings).run("--slurm")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert message in done.stderr.partition("Slurm refused the jobs")[2]
