"""A stand-in for Trino, which answers any query with one ready page, many times over."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.lab import Settings


@contextmanager
def serve(rows: list[Settings], pages: int) -> Iterator[str]:
    """Gives the server's address."""
    columns = [{"name": name} for name in rows[0]]
    members = json.dumps({"id": "q", "columns": columns, "data": [list(row.values()) for row in rows]})[1:].encode()

    class Coordinator(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(1)

        def do_GET(self) -> None:
            self.answer(int(self.path[1:]))

        def answer(self, page: int) -> None:
            start = f'{{"nextUri": "{address}/{page + 1}",'.encode() if page < pages else b"{"
            self.send_response(200)
            self.send_header("Content-Length", str(len(start) + len(members)))
            self.end_headers()
            self.wfile.write(start + members)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Coordinator) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()
