"""Downloads from a server on the loopback interface that misbehaves."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from evalkit.corpora import downloading
from evalkit.corpora.downloading import DownloadFailed, download

CONTENT = b"0123456789" * 1000
URL = "https://corpus.invalid/a"


@pytest.fixture
def server(monkeypatch):
    """A mirror. It takes its next behaviour from its list `script`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            step = server.script.pop(0)
            if step == "hang up":
                return
            self.send_response(step if isinstance(step, int) else 200)
            if step != "cut, with no length":
                self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:100] if str(step).startswith("cut") else CONTENT)

        do_CONNECT = do_GET

        def log_message(self, *_): ...

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.address = f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("EVALKIT_MIRROR", f"http://{server.address}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloading, "_PAUSES", (0, 0, 0))
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("failure", ["cut", "cut, with no length", "hang up", 503])
def test_a_download_that_is_cut_off_is_tried_again(server, failure):
    server.script = [failure, failure, 200]
    download(URL, Path("a").absolute(), hashlib.sha256(CONTENT).hexdigest())
    assert Path("a").read_bytes() == CONTENT


def test_it_gives_up_in_the_end_and_leaves_no_file(server):
    server.script = ["cut"] * 4
    with pytest.raises(DownloadFailed, match="was cut off, in 3 attempts"):
        download(URL, Path("a").absolute(), None)
    assert server.script == ["cut"] and not Path("a").exists()


def test_a_missing_file_is_asked_for_once(server):
    server.script = [404, 200]
    with pytest.raises(DownloadFailed, match="answered 404"):
        download(URL, Path("a").absolute(), None)


def test_a_tls_error_is_called_that(cli, server, monkeypatch):
    monkeypatch.setenv("EVALKIT_MIRROR", f"https://{server.address}")  # which speaks no TLS
    monkeypatch.setattr(
        server, "finish_request", lambda client, _: (client.recv(4096), client.sendall(b"HTTP/1.0 400\r\n"))
    )
    assert "gave a TLS error" in cli("corpora", "fetch", "proiel", code=1).stderr


def test_a_proxy_error_is_called_that_without_the_password(cli, server, monkeypatch):
    server.script = [407]
    monkeypatch.setenv("EVALKIT_MIRROR", f"https://{server.address}")
    monkeypatch.setenv("https_proxy", f"http://ann:secret@{server.address}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    message = cli("corpora", "fetch", "proiel", code=1).stderr
    assert "failed at the proxy" in message and "secret" not in message
