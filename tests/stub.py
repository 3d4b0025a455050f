"""A chat server on loopback that answers as real ones do, and misbehaves to order.

A ``Stub`` plays a script of acts, one for each request; the last one repeats. An act is
any function of the request, so ``lambda request: ...`` can look before it answers.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COUNTED = object()  # as ``usage``: the tokens that the prompt and the reply really have


def tokenize(text):
    """Split text about as finely as a model does: a word, or five letters of one."""
    return re.findall(r" ?\w{1,5}| ?[^\w\s]{1,3}|\s+", text)


def ballot(choice, reason="it fits"):
    return json.dumps({"reason": reason, "vote": choice})


def says(text, finish="stop", after=0, usage=(7, 4), **message):
    """Reply with ``text``, ``after`` some seconds. See ``Request.reply`` for the rest."""

    def act(request):
        request.server.closing.wait(after)
        request.reply(text, finish, usage, **message)

    return act


def votes(choice, after=0, usage=(7, 4)):
    return says(ballot(choice), after=after, usage=usage)


def answers(choose, after=0):
    """Reply by ``choose(request)``, which returns a vote or another act."""

    def act(request):
        chosen = choose(request)
        (chosen if callable(chosen) else votes(chosen, after, COUNTED))(request)

    return act


def fails(status, message="no", *, code=None, param=None, body=None, **headers):
    """Answer with an error in OpenAI's shape, or with any other ``body``."""
    error = {"error": {"message": message, "param": param, "code": code}}
    return lambda request: request.send(status, body or error, **headers)


def fails_midway(code, message="Provider returned error"):
    """Answer 200, and only then report an error, as OpenRouter does."""

    def act(request):
        error = {"error": {"code": code, "message": message}}
        if not request.streams:
            request.send(200, error)
            return
        request.open_stream()
        request.delta({"content": "A"})
        request.event(error)
        request.close_stream()

    return act


def forgets(choice, window):
    """Vote on no more than ``window`` tokens of the prompt and say nothing, as Ollama does."""
    return answers(lambda r: votes(choice, usage=(min(r.prompt_tokens, window), 12)))


def drops(request):
    """Hang up in the middle of a reply that already looks like a vote."""
    if request.streams:
        request.open_stream()
        request.delta({"content": "A"})
    else:
        request.send(200, b'{"choices": [{"message": {"content": "A', Content_Length=99)
    request.close_connection = True


def stalls(request):
    """Say nothing until the client hangs up."""
    if request.streams:
        request.open_stream()
    request.server.stalled.set()
    request.rfile.read(1)
    request.server.hung_up.set()
    request.close_connection = True


# The agent is down: every request would get the same.
wrong_key = fails(401, "Incorrect API key provided.", code="invalid_api_key")
wrong_key_as_400 = fails(
    400,
    body=[{"error": {"code": 400, "message": "API key not valid. Pass a valid one."}}],
)
no_credit = fails(400, "Your credit balance is too low to access the Anthropic API.")
daily_quota = fails(429, "Rate limit reached on requests per day.", Retry_After=3600)
# These may pass.
unavailable = fails(503, "The engine is currently overloaded.", Retry_After=0)
rate_limited = fails(429, "Rate limit reached.", retry_after_ms=5)
aborted = says(ballot("A"), "abort")
# These are about one question, and stand for good.
too_long = fails(
    400,
    "This model's maximum context length is 8192 tokens.",
    code="context_length_exceeded",
    param="messages",
)
filtered = fails(400, "The prompt triggered a policy.", code="content_filter")
moderated = fails(403, "This model requires moderation. Your input was flagged.")


class Request(BaseHTTPRequestHandler):
    """What an act is given: ``body``, ``headers`` and ``path``, and the ways to answer."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    body = None

    def do_POST(self):  # pylint: disable=invalid-name
        """Play the next act."""
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            script = self.server.script
            self.server.requests.append((self.headers, self.body))
            act = script.pop(0) if len(script) > 1 else script[0]
        act(self)

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def prompt_tokens(self):
        return len(tokenize(self.prompt))

    @property
    def streams(self):
        return bool(self.body.get("stream"))

    def reply(self, text, finish="stop", usage=COUNTED, **message):
        """Send a completion, streamed a token a chunk if that was asked for.

        usage: (prompt tokens, completion tokens), the whole usage object, or None.
        message: more fields of the message, such as ``refusal``.
        """
        tokens = tokenize(text)
        if usage is COUNTED:
            usage = self.prompt_tokens, len(tokens)
        if isinstance(usage, tuple):
            names = "prompt_tokens", "completion_tokens", "total_tokens"
            usage = dict(zip(names, [*usage, sum(usage)]))
        with self.server.lock:
            self.server.answered.append((self.body, usage))
        if not self.streams:
            whole = {"role": "assistant", "content": text, **message}
            choices = [{"index": 0, "message": whole, "finish_reason": finish}]
            self.send(200, self._completion(choices=choices, usage=usage))
            return
        self.open_stream()
        self.delta({"role": "assistant", "content": "", **message})
        for token in tokens:
            self.delta({"content": token})
        self.delta({}, finish)
        if self.body.get("stream_options", {}).get("include_usage"):
            self.event(self._completion(choices=[], usage=usage))
        self.close_stream()

    def _completion(self, **fields):
        kind = "chat.completion.chunk" if self.streams else "chat.completion"
        maker = {"model": self.body["model"], "system_fingerprint": self.server.name}
        return {"id": "chat-1", "object": kind, "created": 1, **maker, **fields}

    def send(self, status, body, **headers):
        """Send bytes or JSON, whole. An underscore in a header's name is a hyphen."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"Content_Type": "application/json", "Content_Length": len(data)}
        self._open(status, **usual | headers)
        self.wfile.write(data)

    def _open(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def open_stream(self):
        self._open(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")

    def close_stream(self):
        self.chunk(b"data: [DONE]\n\n")
        self.chunk(b"")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, payload):
        self.chunk(f"data: {json.dumps(payload)}\n\n".encode())

    def delta(self, delta, finish=None, index=0):
        choice = {"index": index, "delta": delta, "finish_reason": finish}
        self.event(self._completion(choices=[choice]))

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    """Serves ``script`` while it is open as a context manager.

    ``requests`` has the headers and body of each request. ``answered`` has the body and
    usage of each that got a completion, and so would have been paid for.
    """

    request_queue_size = 512

    def __init__(self, *script, name="fp_stub"):
        super().__init__(("127.0.0.1", 0), Request)
        self.script, self.requests, self.answered = list(script), [], []
        self.name, self.lock = name, threading.Lock()
        self.closing, self.stalled, self.hung_up = (threading.Event() for _ in range(3))
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def tokens(self, kind="total_tokens"):
        """Return the sum of what the replies so far have reported."""
        return sum(usage[kind] for _, usage in self.answered if usage)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Keep quiet: clients hang up on purpose."""
