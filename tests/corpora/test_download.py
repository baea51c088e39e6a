import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from shiyun.core.daemon import free_port
from shiyun.core.errors import UserError
from shiyun.corpora.download import Source, fetch

CONTENT = {"诗/a.txt": b"first" * 1000, "诗/b.txt": b"second" * 1000}
DIGESTS = {path: hashlib.sha256(content).hexdigest() for path, content in CONTENT.items()}
SOURCE = Source("the test poems", "owner/repo", "c0ffee", DIGESTS)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path).removeprefix("/owner/repo/c0ffee/")
        self.server.asked.append(path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT[path])))
        self.end_headers()
        self.wfile.write(self.server.instead.get(path, CONTENT[path]))


@pytest.fixture
def mirror(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked, server.instead = [], {}
        monkeypatch.setenv("SHIYUN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files_in(home):
    return [file.name for file in (home / "downloads").rglob("*") if file.is_file()]


@pytest.mark.parametrize(
    ("served", "cause"),
    [(b"second", "ChunkedEncodingError"), (b"tamper" * 1000, "its checksum is wrong")],
    ids=["cut off", "changed"],
)
def test_a_bad_download_is_not_kept_and_the_next_carries_on(mirror, home, served, cause):
    mirror.instead = {"诗/b.txt": served}
    with pytest.raises(UserError, match=f"the test poems.*{cause}.*SHIYUN_MIRROR"):
        fetch(SOURCE)
    assert files_in(home) == ["a.txt"]
    mirror.instead, mirror.asked = {}, []
    for _ in range(2):
        assert [file.read_bytes() for file in fetch(SOURCE)] == list(CONTENT.values())
    assert mirror.asked == ["诗/b.txt"]


def test_a_folder_can_be_the_mirror(tmp_path, monkeypatch):
    (tmp_path / "owner/repo/c0ffee/诗").mkdir(parents=True)
    for path, content in CONTENT.items():
        (tmp_path / "owner/repo/c0ffee" / path).write_bytes(content)
    monkeypatch.setenv("SHIYUN_MIRROR", str(tmp_path))
    assert [file.read_bytes() for file in fetch(SOURCE)] == list(CONTENT.values())


def test_no_connection_is_one_message_and_leaves_nothing(cli, home, monkeypatch):
    monkeypatch.setenv("SHIYUN_MIRROR", f"http://127.0.0.1:{free_port()}")
    assert "Could not get the Tang and Song poems" in cli("data", "fetch").error
    assert files_in(home) == list((home / "corpora").iterdir()) == []
