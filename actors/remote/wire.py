"""The five messages as versioned JSON, for agents in other processes and languages."""

import json
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from protocol.equality import plain
from protocol.frozen import FrozenDict
from protocol.messages import MESSAGE_TYPES, Argument, Call, Message

VERSION = 1
_TYPES = {name: kind for kind, name in MESSAGE_TYPES.items()}


def encode(message: Message) -> bytes:
    """Return a message as JSON. Tallies are pairs, since an option may be a number."""
    fields: dict[str, Any] = asdict(message)
    if isinstance(message, Call):
        fields["tallies"] = list(message.tallies.items())
        fields["arguments"] = [argument._asdict() for argument in message.arguments]
        fields["previous"] = dict(message.previous)
    head = {"version": VERSION, "type": MESSAGE_TYPES[type(message)]}
    return json.dumps(head | fields, allow_nan=False, default=_plain).encode()


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, (set, frozenset)) else plain(value)


def decode(data: bytes) -> Message:
    """Return the message in ``data``, or raise ValueError. Unknown fields are ignored."""
    try:
        fields = json.loads(data)
        if fields["version"] != VERSION:
            raise ValueError(f"its version is not {VERSION}")
        kind = _TYPES[fields["type"]]
        message = _build(kind, fields)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ValueError(f"malformed message: {error!r}") from None
    return message


def _build(kind: type[Message], fields: dict[str, Any]) -> Message:
    if not issubclass(kind, Call):
        return msgspec.convert(fields, kind)
    tallies = FrozenDict(fields.pop("tallies", ()))
    arguments = tuple(
        Argument(*map(a.get, Argument._fields)) for a in fields.pop("arguments", ())
    )
    call = msgspec.convert(fields, kind)
    return replace(
        call, tallies=tallies, arguments=arguments, previous=FrozenDict(call.previous)
    )
