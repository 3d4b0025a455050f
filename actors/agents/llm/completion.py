"""Reading a chat completion out of a response, streamed or not."""

import re
from typing import Any, NamedTuple

import msgspec

from actors.agents.llm.transport import BrokeOff, Response, Unreachable
from protocol.messages import Usage

# What servers give as a finish_reason.
_ENDED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"}
_OUT_OF_TOKENS = {
    "length",
    "model_length",
    "max_tokens",
    "model_context_window_exceeded",
}
_FILTERED = {"content_filter", "refusal", "safety", "sensitive", "recitation"}
_ABORTED = {"error", "abort", "aborted", "cancelled", "insufficient_system_resource"}


class Completion(NamedTuple):
    """The first choice of a response.

    finish: why the model stopped, or "" if the server did not say.
    prompt_tokens: how much of the prompt the server took in, cached or not.
    error: what the server reported in place of a reply, or part-way through one.
    """

    text: str
    refusal: str = ""
    finish: str = ""
    usage: Usage = Usage(calls=0)
    prompt_tokens: int = 0
    fingerprint: str = ""
    error: Any = None

    @property
    def is_refusal(self) -> bool:
        """Whether the model, or a filter behind it, declined."""
        return bool(self.refusal) or self.finish in _FILTERED

    @property
    def was_aborted(self) -> bool:
        """Whether the server gave up on it, for reasons of its own."""
        return self.finish in _ABORTED

    @property
    def is_whole(self) -> bool:
        """Whether the model had finished. With no word on that, closed JSON has."""
        if self.finish in _ENDED or self.finish in _OUT_OF_TOKENS:
            return self.finish in _ENDED
        return self.text.rstrip("` \n").endswith("}")


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""
    refusal: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    index: int | None = 0
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: int | None = 0


class _Counts(msgspec.Struct):
    prompt_tokens: int | None = 0
    completion_tokens: int | None = 0
    total_tokens: int | None = 0
    prompt_tokens_details: _PromptDetails | None = None


class _Chunk(msgspec.Struct):
    """A whole response, or one event of a stream."""

    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    system_fingerprint: str | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk, strict=False).decode
_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)
_DONE = b"[DONE]"


def read_completion(response: Response) -> Completion:
    """Return what a 200 response holds. Some servers stream, or do not, unasked."""
    kind = response.headers.get("content-type", "")
    try:
        if "event-stream" in kind:
            return _read_stream(response.body)
        return _join([_decode(response.body)])
    except ValueError as error:
        if "html" in kind:
            raise Unreachable("a web page answers there; check base_url") from None
        raise BrokeOff(f"what came is no chat completion ({error})") from None


def _read_stream(body: bytes) -> Completion:
    events = [b"\n".join(_DATA.findall(event)) for event in _END_OF_EVENT.split(body)]
    completion = _join([_decode(data) for data in events if data and data != _DONE])
    if not (completion.finish or completion.error or _DONE in events):
        raise BrokeOff("the stream stopped before its end")
    return completion


def _join(chunks: list[_Chunk]) -> Completion:
    parts: list[_Part] = []
    finish, fingerprint, counts, error = "", "", _Counts(), None
    choices = [c for chunk in chunks for c in chunk.choices or () if not c.index]
    for choice in choices:
        parts += _parts(choice.delta or choice.message or _Message())
        finish, error = choice.finish_reason or finish, choice.error or error
    for chunk in chunks:
        counts, error = chunk.usage or counts, chunk.error or error
        fingerprint = chunk.system_fingerprint or fingerprint
    return Completion(
        text="".join(part.text for part in parts if part.type == "text"),
        refusal="".join(part.refusal for part in parts),
        finish=finish.lower(),
        usage=_usage(counts),
        prompt_tokens=_prompt_tokens(counts),
        fingerprint=fingerprint,
        error=error or (None if choices else "a reply with no choices"),
    )


def _parts(message: _Message) -> list[_Part]:
    refusal = message.refusal or ""
    if isinstance(message.content, list):
        return [*message.content, _Part(refusal=refusal)]
    return [_Part(text=message.content or "", refusal=refusal)]


def _usage(counts: _Counts) -> Usage:
    read = counts.prompt_tokens or 0
    # Gemini and xAI bill thinking as output, but count it only in the total.
    written = max(counts.completion_tokens or 0, (counts.total_tokens or 0) - read)
    return Usage(input_tokens=read, output_tokens=written)


def _prompt_tokens(counts: _Counts) -> int:
    read = counts.prompt_tokens or 0
    cached = (counts.prompt_tokens_details or _PromptDetails()).cached_tokens or 0
    # Most servers count the cached tokens among the rest; some leave them out.
    return read + cached if cached > read else read
