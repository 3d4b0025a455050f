"""A chat server on loopback that misbehaves to order."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(text, finish="stop", after=0):
    """Stream ``text`` in two chunks, ``after`` some seconds."""

    def act(request):
        request.server.closing.wait(after)
        request.open_stream()
        request.delta(text[:5])
        request.delta(text[5:], finish)
        request.event({"choices": [], "usage": {"total_tokens": 11}})
        request.chunk(b"data: [DONE]\n\n")
        request.chunk(b"")

    return act


def votes(choice, after=0):
    return says(json.dumps({"reason": "it fits", "vote": choice}), after=after)


def fails(status, message="no", **headers):
    """Answer with an HTTP error."""

    def act(request):
        body = json.dumps({"error": {"message": message}}).encode()
        request.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            request.send_header(name.replace("_", "-"), str(value))
        request.end_headers()
        request.wfile.write(body)

    return act


def drops(request):
    """Hang up in the middle of a reply that already looks like a vote."""
    request.open_stream()
    request.delta("A")
    request.close_connection = True


def stalls(request):
    """Start a reply, then say nothing until the client hangs up."""
    request.open_stream()
    request.server.stalled.set()
    request.rfile.read(1)
    request.server.hung_up.set()
    request.close_connection = True


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    body = None

    def do_POST(self):  # pylint: disable=invalid-name
        """Play the next act of the script; the last one repeats."""
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.script
        self.server.requests.append((self.headers, self.body))
        (script.pop(0) if len(script) > 1 else script[0])(self)

    def open_stream(self):
        """Send the headers of an event stream."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, payload):
        self.chunk(f"data: {json.dumps(payload)}\n\n".encode())

    def delta(self, text, finish=None):
        self.event({"choices": [{"delta": {"content": text}, "finish_reason": finish}]})

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    """Serves ``script`` while it is open as a context manager."""

    request_queue_size = 512

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Request)
        self.script, self.requests = list(script), []
        self.closing, self.stalled, self.hung_up = (threading.Event() for _ in range(3))
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Keep quiet: clients hang up on purpose."""
