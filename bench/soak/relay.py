"""A TCP relay on loopback that misbehaves when it is told to."""

import socket
import socketserver
import threading
import time
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port: int = self.server_address[1]
        self.server_port = server_port
        self.sockets: set[socket.socket] = set()
        self.requests, self.replies = threading.Event(), threading.Event()
        self.requests.set()
        self.replies.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def cut(self) -> None:
        """Ends every connection."""
        end(*self.sockets.copy())

    def stall(self, seconds: float) -> None:
        """Holds the requests back, and then lets them through, even if their sender has given up."""
        self.requests.clear()
        time.sleep(seconds)
        self.requests.set()

    def lose_replies(self, seconds: float) -> None:
        """The server goes on storing, but its client never learns of that."""
        self.replies.clear()
        time.sleep(seconds)
        self.cut()
        self.replies.set()

    def finish_request(self, request: socket.socket | tuple[bytes, socket.socket], _: object) -> None:
        assert isinstance(request, socket.socket)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server_port)) as server:
            self.sockets |= {request, server}
            replies = threading.Thread(target=forward, args=(server, request, self.replies), daemon=True)
            replies.start()
            forward(request, server, self.requests)
            replies.join()
            self.sockets -= {request, server}


def forward(source: socket.socket, sink: socket.socket, gate: threading.Event) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            gate.wait()
            sink.sendall(data)
    end(source, sink)


def end(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
