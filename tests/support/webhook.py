"""A web server on loopback that gathers what is posted to it."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.programs import free_port


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Receiver:
    """``requests`` has the headers and body of those that it accepted, and ``tries`` counts all.

    It answers with ``status``, which may be a function of the message. Bytes in its place are
    sent as they are, and followed by a trickle that never ends. ``tls`` is a certificate and key.
    """

    def __init__(self, tls=None):
        self.port, self.status, self.requests, self.server = free_port(), 200, [], None
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/hook"
        self.tls, self.tries, self.location = tls, 0, None
        self.answering, self.stopped = threading.Event(), threading.Event()
        self.answering.set()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def messages(self):
        return [json.loads(body) for _, body in self.requests]

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.tries += 1
                receiver.answering.wait()
                status = receiver.status
                status = status(json.loads(body)) if callable(status) else status
                if isinstance(status, bytes):
                    return self.trickle(status)
                if status == 200:
                    receiver.requests.append((self.headers, body))
                self.send_response(status)
                if receiver.location:
                    self.send_header("Location", receiver.location)
                return self.end_headers()

            def trickle(self, start):
                with suppress(OSError):
                    self.wfile.write(start)
                    while not receiver.stopped.wait(0.05):
                        self.wfile.write(b"x")

            def log_message(self, *_):
                pass

        self.stopped.clear()
        self.server = Server(("127.0.0.1", self.port), Handler)
        if self.tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*self.tls)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self.answering.set()
        self.stopped.set()
        self.server.shutdown()
        self.server.server_close()
