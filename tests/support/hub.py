"""A fake Hugging Face hub on the loopback interface, which serves one directory."""

import json
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

REVISION = "a" * 40


def _compute_etag(content):
    return f"{zlib.crc32(content):040x}"


class FakeHub(ThreadingHTTPServer):
    """Serves `directory` as every repository. It can truncate or stall a weights download."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.directory, self.url = directory, f"http://127.0.0.1:{self.server_port}"
        self.requested_paths, self.downloaded_names = [], []
        self.truncates_weights = False
        self.stall_seconds = 0  # the delay in the middle of each weights file
        # A short poll interval keeps `shutdown` fast.
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception_info):
        self.shutdown()
        super().__exit__(*exception_info)

    def read_files(self):
        """Return the content of each served file, by relative path."""
        paths = (path for path in self.directory.rglob("*") if path.is_file())
        return {path.relative_to(self.directory).as_posix(): path.read_bytes() for path in paths}


class _RequestHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """Suppress the request log."""

    def do_CONNECT(self):
        """Reject a proxy tunnel request."""
        self.send_error(403)

    def do_GET(self):
        """Respond with a file, a file listing or the repository's metadata."""
        hub, path = self.server, unquote(urlparse(self.path).path)
        hub.requested_paths.append(path)
        files, file_name = hub.read_files(), path.partition("/resolve/")[2].partition("/")[2]
        if file_name and file_name not in files:
            return self.send_error(404)
        if "/tree/" in path:
            metadata = [
                {"type": "file", "path": name, "size": len(data), "oid": _compute_etag(data)}
                for name, data in files.items()
            ]
        else:
            siblings = [{"rfilename": name} for name in files]
            metadata = {"id": "a/b", "sha": REVISION, "siblings": siblings}
        content = files[file_name] if file_name else json.dumps(metadata).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", f'"{_compute_etag(content)}"')
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        is_weights = file_name.endswith(".safetensors")
        is_truncated = hub.truncates_weights and is_weights
        # A retry of a truncated file gets no body, because the client retries while bytes arrive.
        if self.command == "GET" and not (is_truncated and file_name in hub.downloaded_names):
            if file_name:
                hub.downloaded_names.append(file_name)
            self.wfile.write(content[: len(content) // 2])
            if is_weights:
                time.sleep(hub.stall_seconds)
            if not is_truncated:
                self.wfile.write(content[len(content) // 2 :])

    do_HEAD = do_GET
