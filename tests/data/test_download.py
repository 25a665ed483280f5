import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from samples import free_port, settings_with
from stepout.data.archives import unpack
from stepout.errors import DownloadError, InputError
from stepout.runs.folder import Folder
from stepout.steps import download


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ARCHIVE = zipped({"inner/tags.dat": b"tags", "../../artists.dat": b"artists", "../evil": b"x"})


@pytest.fixture
def host():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(404 if "missing" in self.path else 200)
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            self.wfile.write(ARCHIVE[:50] if "cut" in self.path else ARCHIVE)

    requests = []
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        httpd.shutdown()


def fetch(folder, url, sha256=None):
    sha256 = sha256 or hashlib.sha256(ARCHIVE).hexdigest()
    listed = f"dataset.downloads=[{{file:set.zip,sha256:'{sha256}'}}]"
    download.run(settings_with("dataset=lastfm", f"dataset.url={url}", listed), Folder(folder))


def test_an_archive_is_fetched_once_and_writes_only_into_its_folder(tmp_path, host):
    for _ in range(2):
        fetch(tmp_path / "a/b/run", host[0])
    written = {path.relative_to(tmp_path / "a/b/run").as_posix() for path in tmp_path.rglob("*.*")}
    assert written == {"raw/tags.dat", "raw/artists.dat", "raw/source.json"}
    assert not list(tmp_path.rglob("evil"))
    assert host[1] == ["/set.zip"]


@pytest.mark.parametrize("fault", ["missing", "cut", "checksum", "no server"])
def test_a_failed_download_gives_the_address_and_the_way_out(tmp_path, host, fault):
    url = f"http://127.0.0.1:{free_port()}" if fault == "no server" else f"{host[0]}/{fault}"
    with pytest.raises(DownloadError, match=rf"{url}/set\.zip.*dataset\.path=DIR"):
        fetch(tmp_path / "run", url, "0" * 64 if fault == "checksum" else None)
    assert not (tmp_path / "run").exists()


def test_a_tar_is_read_whatever_its_name_and_its_links_are_ignored(tmp_path):
    (tmp_path / "wanted").write_text("content")
    (tmp_path / "link").symlink_to(tmp_path / "wanted")
    with tarfile.open(tmp_path / "dump.tar", "w:gz") as tar:
        tar.add(tmp_path / "wanted")
        tar.add(tmp_path / "link")
    unpack(tmp_path / "dump.tar", ["wanted", "link"], tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["content"]
    with pytest.raises(InputError, match="neither a folder nor"):
        unpack(tmp_path / "wanted", [], tmp_path / "out")


def test_an_archive_past_the_limit_is_refused_unwritten(tmp_path, monkeypatch):
    monkeypatch.setattr("stepout.data.limits.MAX_BYTES", 1000)
    (tmp_path / "big.zip").write_bytes(zipped({"wanted": b"0" * 2000}))
    with pytest.raises(InputError, match="past the limit"):
        unpack(tmp_path / "big.zip", ["wanted"], tmp_path / "out")
    assert not (tmp_path / "out").exists()
