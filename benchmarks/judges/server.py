"""Three judges that reply with 55 tokens after 100 ms: python -m ... PORT

The tests' stub takes a thread for each call, and could not keep up with the entrants.
"""

import asyncio
import json
import re
import sys
from functools import cache

from aiohttp import web

from tests.stub import ballot, tokenize

JUDGES, LATENCY, TOKENS = "abc", 0.1, 55


def opinion(judge, number):
    """Return a vote. The rows go through every pattern of agreement."""
    return "no" if number >> JUDGES.index(judge) & 1 else "yes"


@cache
def reply_tokens(vote, as_grade):
    """Return a reply in the form that the entrant asks for."""

    def reply(reason):
        grade = "C" if vote == "yes" else "I"
        return f"{reason}\nGRADE: {grade}" if as_grade else ballot(vote, reason)

    words = ("The reply is clear and to the point " * 9).split()
    return tokenize(reply(" ".join(words[: TOKENS + 1 - len(tokenize(reply("The")))])))


class Judges:
    """Answers, and counts the calls."""

    calls = 0

    async def count(self, _):
        """Tell how many calls there have been since this was last asked."""
        calls, self.calls = self.calls, 0
        return web.json_response(calls)

    async def complete(self, request):
        """Answer a chat request, streamed a token a chunk if that was asked for."""
        self.calls += 1
        body = await request.json()
        prompt = " ".join(message["content"] for message in body["messages"])
        number = re.search(r"Ticket (\d+)", prompt)[1]
        usual = reply_tokens(opinion(body["model"], int(number)), "GRADE" in prompt)
        # No two replies are alike, so that no entrant gains by a cache.
        tokens = [*usual[:9], f" {body['model']}{number}", *usual[10:]]
        read = len(prompt) // 4
        usage = {
            "prompt_tokens": read,
            "completion_tokens": len(tokens),
            "total_tokens": read + len(tokens),
        }
        head = {"id": "chat-1", "created": 1, "model": body["model"]}
        await asyncio.sleep(LATENCY)
        if body.get("stream"):
            return await stream(request, head, tokens, usage)
        message = {"role": "assistant", "content": "".join(tokens)}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        whole = {"object": "chat.completion", "choices": choices, "usage": usage}
        return web.json_response(head | whole)


async def stream(request, head, tokens, usage):
    """Send each token in a write of its own."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    choices = [{"index": 0, "delta": {"content": token}} for token in tokens]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    for event in [
        *({"choices": [c]} for c in choices),
        {"choices": [], "usage": usage},
    ]:
        data = json.dumps(head | {"object": "chat.completion.chunk"} | event)
        await response.write(f"data: {data}\n\n".encode())
    await response.write(b"data: [DONE]\n\n")
    return response


if __name__ == "__main__":
    app, judges = web.Application(), Judges()
    app.router.add_post("/v1/chat/completions", judges.complete)
    app.router.add_get("/calls", judges.count)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=1024, print=None)
