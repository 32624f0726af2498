"""A web server on loopback that gathers what is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.programs import free_port


class Receiver:
    """It answers with ``status``. ``requests`` has the headers and body of those it accepted."""

    def __init__(self):
        self.port, self.status, self.requests, self.server = free_port(), 200, [], None
        self.url = f"http://127.0.0.1:{self.port}/hook"
        self.answering = threading.Event()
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
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.answering.wait()
                if (status := receiver.status) == 200:
                    receiver.requests.append((self.headers, body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()
