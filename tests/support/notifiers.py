"""Real `spiralwatch notify` processes, and a webhook for them to post to."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.workers import SPIRALWATCH, Worker


class NotifierProcess(Worker):
    def __init__(self, log, settings, *flags, program=SPIRALWATCH):
        self._log = log
        place = [f"--broker={settings.broker}", f"--namespace={settings.namespace}", "--metrics-port=0"]
        with log.open("wb") as file:
            self.process = subprocess.Popen([*program, "notify", *place, *flags], stderr=file)


class Webhook(HTTPServer):
    """Answers with `status`, and keeps each body. `before_answering` is told of each first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status, self.accepted, self.refused = 200, [], []
        self.before_answering = lambda _body: None
        self.requests = []
        """The headers and the bytes of each."""
        self.url = f"http://127.0.0.1:{self.server_port}/SECRET"
        self.flag = f"--webhook={self.url}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        body, status = json.loads(data), self.server.status
        self.server.requests.append((self.headers, data))
        (self.server.accepted if status == 200 else self.server.refused).append(body)
        self.server.before_answering(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass
