"""The five messages as versioned JSON, for agents in other processes and languages."""

import json
from types import MappingProxyType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from protocol.equality import plain
from protocol.messages import MESSAGE_TYPES, Call, Message

VERSION = 1
_TYPES = {name: (kind, TypeAdapter(kind)) for kind, name in MESSAGE_TYPES.items()}


def encode(message: Message) -> bytes:
    """Return a message as JSON. Tallies are pairs, since an option may be a number."""
    fields: dict[str, Any] = message._asdict()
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
        kind, adapter = _TYPES[fields["type"]]
        if issubclass(kind, Call):
            fields = {
                "previous": {},
                **fields,
                "tallies": dict(fields.get("tallies", ())),
            }
        known = {name: fields[name] for name in kind._fields if name in fields}
        message: Message = adapter.validate_python(known)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(
            f"malformed message: {problem['loc']}: {problem['msg']}"
        ) from None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"malformed message: {error!r}") from None
    if isinstance(message, Call):
        tallies, previous = MappingProxyType(message.tallies), MappingProxyType(
            message.previous
        )
        return message._replace(tallies=tallies, previous=previous)
    return message
