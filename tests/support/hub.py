"""A stand-in for the model hub on the loopback interface, with faults that a test can switch on."""

import hashlib
import json
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

MODEL = "owner/tiny"
COMMIT = "c0ffee" + "0" * 34
WEIGHTS = "model.safetensors"


class Server(ThreadingHTTPServer):
    """`requests` holds (method, path, headers) for each one."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.answer(self)

    do_HEAD = do_GET

    def reply(self, status, headers=(), body=b"", cut_after=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(body[:cut_after])

    def log_message(self, *_):
        pass


class Hub:
    """Serves one model. As on the real hub, its weights are behind a redirect to another server."""

    def __init__(self, folder):
        self.files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        self.commit, self.token, self.etag = COMMIT, None, None
        self.cuts, self.honours_ranges, self.corrupts = [], True, False
        # The status and headers of the next answers, and whether a missing file gets only a mirror's 404.
        self.failures, self.is_bare_mirror = [], False
        self.front, self.storage = Server(self._resolve), Server(self._store)

    def close(self):
        self.front.close()
        self.storage.close()

    def downloads(self):
        return [request for request in self.front.requests + self.storage.requests if request[0] == "GET"]

    def _resolve(self, request):
        model, _, rest = request.path[1:].partition("/resolve/")
        revision, _, name = map(unquote, rest.partition("/"))
        if self.failures:
            return request.reply(*self.failures.pop(0))
        if model.startswith(f"api/models/{MODEL}"):
            return self._describe(request)
        if model == "old-name":
            return request.reply(307, {"Location": f"/{MODEL}/resolve/{rest}"})
        if model != MODEL:
            return request.reply(401, {"X-Error-Code": "RepoNotFound"})
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return request.reply(401, {"X-Error-Code": "GatedRepo"})
        if revision not in ("main", "refs/pr/1", self.commit):
            return request.reply(404, {"X-Error-Code": "RevisionNotFound"})
        commit = {"X-Repo-Commit": self.commit}
        if name not in self.files and self.is_bare_mirror:
            return request.reply(404)
        if name not in self.files:
            return request.reply(404, {**commit, "X-Error-Code": "EntryNotFound"})
        body = self.files[name]
        if name != WEIGHTS:
            etag = self.etag or hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
            return request.reply(200, {**commit, "ETag": f'"{etag}"'}, body)
        linked = {"X-Linked-Etag": f'"{hashlib.sha256(body).hexdigest()}"', "X-Linked-Size": len(body)}
        request.reply(302, {**commit, **linked, "Location": f"{self.storage.url}/{name}"})

    def _describe(self, request):
        """What `snapshot_download` asks first."""
        answer = {"id": MODEL, "sha": self.commit}
        if "/tree/" in request.path:
            answer = [
                {"type": "file", "path": name, "size": len(body), "oid": "0" * 40}
                for name, body in self.files.items()
            ]
        request.reply(200, body=json.dumps(answer).encode())

    def _store(self, request):
        body = self.files[WEIGHTS]
        if self.corrupts:
            body = body[:-4] + b"oops"
        cut = self.cuts.pop(0) if self.cuts else None
        if not (request.headers["Range"] and self.honours_ranges):
            return request.reply(200, body=body, cut_after=cut)
        start = int(request.headers["Range"].removeprefix("bytes=").rstrip("-"))
        request.reply(206, {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}, body[start:], cut)


def put_in_cache(cache, name, folder):
    """Leaves a checkpoint's folder in Hugging Face's cache under `name`, as `hf download` would."""
    model = cache / f"models--{name.replace('/', '--')}"
    shutil.copytree(folder, model / "snapshots" / COMMIT)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(COMMIT)
    paths = [path for path in folder.rglob("*") if path.is_file()]
    files = {str(path.relative_to(folder)): {"size": path.stat().st_size, "blob_id": ""} for path in paths}
    (model / "trees").mkdir()
    (model / "trees" / f"{COMMIT}.json").write_text(json.dumps({"format_version": 1, "files": files}))
