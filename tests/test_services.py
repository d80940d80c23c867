"""The hub, Slurm's environment and the GPU: each works, or says what is wrong. The hub is a server on loopback."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from pedb_lib import PedbError
from pedb_lib.batch import slurm
from pedb_lib.models.hardware import best_device
from pedb_lib.support.machine import NEEDS_GPU_VARIABLE

COMMIT = "a" * 40
FIND = "from pedb_lib.models.source import find_model; print(find_model('owner/model').revision)"


@pytest.fixture
def hub(tmp_path):
    """Find a model on a hub that answers with these statuses in turn, and then with the file."""
    statuses, tokens = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if "owner/model" not in self.path:  # the client asks for things of its own too
                tokens.append(self.path)
                return self.send_error(404)
            tokens.append(self.headers["Authorization"])
            self.send_response(statuses.pop(0) if statuses else 200)
            for header in {"X-Repo-Commit": COMMIT, "ETag": "e", "Content-Length": 2}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    def find(*answers, offline="", code=FIND):
        statuses[:] = answers
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        environment |= {"HF_TOKEN": "hf_test", "PEDB_OFFLINE": offline, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr, tokens

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield find
        server.shutdown()


def test_a_mirror_and_a_token_are_honoured_and_a_busy_hub_is_asked_again(hub):
    said, tokens = hub(429)
    assert said.startswith(COMMIT) and {token for token in tokens if not token.startswith("/api/")} == {
        "Bearer hf_test"
    }


def test_a_gated_model_says_how_to_log_in(hub):
    assert "hf auth login" in hub(401, 401, 401)[0]


@pytest.mark.parametrize(("status", "is_known"), [(404, True), (400, False)])
def test_a_mirrors_plain_404_shows_that_a_file_is_absent_and_another_failure_does_not(hub, status, is_known):
    asking = f"is_absent('owner/model', 'modules.json', '{COMMIT}', cache_only=False)"
    said, _ = hub(*[status] * 9, code=f"from pedb_lib.support.hub import is_absent; print({asking})")
    assert said.startswith(str(is_known))


def test_offline_makes_no_request(hub):
    said, tokens = hub(offline="1")
    assert "downloads are off" in said and not tokens


def test_a_users_squeue_filters_cannot_hide_live_jobs(monkeypatch):
    monkeypatch.setenv("SQUEUE_STATES", "COMPLETED")
    assert os.environ.keys() - slurm._without_filters().keys() == {"SQUEUE_STATES"}


def test_a_job_that_asked_for_a_gpu_never_runs_on_the_cpu(monkeypatch):
    for backend in ("cuda", "backends.mps"):
        monkeypatch.setattr(f"torch.{backend}.is_available", lambda: False)
    assert best_device() == "cpu"
    monkeypatch.setenv(NEEDS_GPU_VARIABLE, "1")
    with pytest.raises(PedbError, match="asked for a GPU"):
        best_device()
