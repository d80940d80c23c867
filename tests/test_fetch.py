"""Downloads, against a server on loopback that plays both the package index and upstream."""

import hashlib
import http.server
import io
import os
import socket
import threading
import time
import zipfile

import pytest

from pedb_lib.data import fetch, registry
from pedb_lib.errors import UnavailableError

CONTENT = b"one\ntwo\n"
WHEEL = "mirror-1.0-py3-none-any.whl"


def archive(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as contents:
        for name, content in members.items():
            contents.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def server(monkeypatch, tmp_path):
    pages, asked = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path)
            if page == "silent":
                return time.sleep(3)
            body = CONTENT[:3] if page == "cut" else page or b""
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(CONTENT if page == "cut" else body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        httpd.pages, httpd.asked, httpd.url = pages, asked, f"http://127.0.0.1:{httpd.server_port}"
        for name in [name for name in os.environ if name.startswith(("PIP_", "PEDB_OFF"))]:
            monkeypatch.delenv(name)
        settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": f"{httpd.url}/simple", "PIP_NO_CACHE_DIR": "1"}
        for name, value in (settings | {"PEDB_DATA": tmp_path / "own", "PEDB_CACHE": tmp_path / "cache"}).items():
            monkeypatch.setenv(name, str(value))
        yield httpd
        httpd.shutdown()


@pytest.fixture
def register(monkeypatch):
    def add(**sources):
        check = {} if "files" in sources else {"sha256": hashlib.sha256(CONTENT).hexdigest()}
        entry = registry.Dataset(title="Toy", credit="", licence="", path="toy/toy.txt", **check | sources)
        monkeypatch.setitem(registry.datasets(), "toy", entry)

    return add


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_own_data_comes_first_then_the_cache_and_a_corrupt_copy_never(server, register, tmp_path, capsys):
    register(url=f"{server.url}/toy")
    own, cached = put(tmp_path / "own/toy/toy.txt", CONTENT), put(tmp_path / "cache/data/toy/toy.txt", CONTENT)
    assert fetch.locate("toy") == own
    own.write_bytes(b"one\n")
    assert fetch.locate("toy") == cached
    assert "corrupt" in capsys.readouterr().err and not server.asked
    cached.write_bytes(b"one\n")
    server.pages["/toy"] = CONTENT
    assert fetch.locate("toy").read_bytes() == CONTENT
    assert own.read_bytes() == b"one\n"


def test_the_wheel_comes_before_upstream_and_windows_line_ends_are_undone(server, register):
    register(wheel="mirror==1.0", inside="data/toy.txt", url=f"{server.url}/toy")
    members = {"mirror/data/toy.txt": CONTENT.replace(b"\n", b"\r\n")}
    members["mirror-1.0.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: mirror\nVersion: 1.0\n"
    members["mirror-1.0.dist-info/WHEEL"] = "Wheel-Version: 1.0\nTag: py3-none-any\n"
    server.pages |= {"/simple/mirror/": f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(), f"/{WHEEL}": archive(members)}
    assert fetch.locate("toy").read_bytes() == CONTENT
    assert "/toy" not in server.asked


@pytest.mark.parametrize("index", [None, "silent"])
def test_a_failing_index_gives_way_to_upstream(server, register, monkeypatch, index):
    monkeypatch.setattr(fetch, "SILENCE_SECONDS", 1)
    register(wheel="mirror==1.0", url=f"{server.url}/toy")
    server.pages |= {"/toy": CONTENT, "/simple/mirror/": index}
    assert fetch.locate("toy").read_bytes() == CONTENT
    assert server.asked == ["/simple/mirror/", "/toy"]


@pytest.mark.parametrize(
    ("page", "why"), [(None, "404"), ("cut", "Connection broken"), ("silent", "Timeout"), (b"x", "checksum")]
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(server, register, tmp_path, monkeypatch, page, why):
    monkeypatch.setattr(fetch, "SILENCE_SECONDS", 0.3)
    register(url=f"{server.url}/toy")
    server.pages["/toy"] = page
    with pytest.raises(UnavailableError, match=why) as error:
        fetch.locate("toy")
    assert f"Download {server.url}/toy and put it at {tmp_path / 'own/toy/toy.txt'}" in str(error.value)
    assert [path.name for path in (tmp_path / "cache/data").iterdir()] in ([], [".download.lock"])


def test_a_closed_port_gives_way_to_the_archive_whose_members_are_counted(server, register):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        register(url=url, zip=f"{server.url}/all.zip", inside="data", files={"a.jsonl": {"lines": 2}})
        for broken in (b"{}\n", b'{}\n{"a'):
            server.pages["/all.zip"] = archive({"data/a.jsonl": broken})
            with pytest.raises(UnavailableError, match="right bytes"):
                fetch.locate("toy")
        server.pages["/all.zip"] = archive({"data/a.jsonl": b"{}\n{}\n"})
        assert (fetch.locate("toy") / "a.jsonl").read_bytes() == b"{}\n{}\n"


def test_the_switch_turns_downloads_off(server, register, monkeypatch):
    register(wheel="mirror==1.0", url=f"{server.url}/toy")
    server.pages["/toy"] = CONTENT
    monkeypatch.setenv("PEDB_OFFLINE", "1")
    with pytest.raises(UnavailableError, match="PEDB_OFFLINE"):
        fetch.locate("toy")
    assert not server.asked


def test_the_data_command_tells_present_from_missing_and_corrupt(server, register, cli, tmp_path):
    register(url=f"{server.url}/toy")
    put(tmp_path / "own/crows/crows_pairs_anonymized.csv", b"x")
    assert all(text in cli("data") for text in ("crows: corrupt", "toy: missing", "CC BY-SA 4.0"))
    server.pages["/toy"] = CONTENT
    assert "toy: present" in cli("data", "fetch", "toy")


def test_every_entry_has_a_licence_a_source_and_a_check():
    for name, entry in registry.datasets().items():
        assert entry.licence and entry.credit and (entry.source or entry.note), name
        assert all(file.sha256 or file.lines or file.suffix.endswith(".parquet") for file in entry.members), name
