"""The five messages as versioned JSON, for agents in other processes and languages."""

import json
from typing import Any, NamedTuple, NoReturn

import msgspec
from msgspec.structs import asdict, replace

from protocol.answers import check_data
from protocol.equality import plain
from protocol.frozen import FrozenDict
from protocol.messages import MESSAGE_TYPES, Argument, Call, Message, Usage, Vote

VERSION = 1
HEARTBEAT_INTERVAL = 1.0  # seconds

_TYPES = {name: kind for kind, name in MESSAGE_TYPES.items()}


class Wishes(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a caller asks of a host, beside a message. A host may ignore all of it.

    heartbeat: the subject on which to show, while working on a call, that it is alive.
    default_timeout: the seconds to allow an agent that has no timeout of its own.
    sign: reply with the agent's signature.
    """

    heartbeat: str = ""
    default_timeout: float | None = None
    sign: bool = False


class Packet(NamedTuple):
    """What one NATS message holds."""

    message: Message
    wishes: Wishes


def encode(message: Message, wishes: Wishes = Wishes()) -> bytes:
    """Return a message as JSON. Tallies are pairs, since an option may be a number."""
    fields: dict[str, Any] = asdict(message) | msgspec.to_builtins(wishes)
    if isinstance(message, Call):
        fields["tallies"] = list(message.tallies.items())
        fields["arguments"] = [argument._asdict() for argument in message.arguments]
    if fields.get("cause") == "refused":  # version 1 has a closed list of causes
        fields |= {"cause": "invalid", "refused": True}
    head = {"version": VERSION, "type": MESSAGE_TYPES[type(message)]}
    return json.dumps(head | fields, allow_nan=False, default=_plain).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Usage):
        return asdict(value)
    return list(value) if isinstance(value, (set, frozenset)) else plain(value)


def decode(data: bytes) -> Message:
    """Return the message in ``data``, or raise ValueError. Unknown fields are ignored."""
    return unpack(data).message


def unpack(data: bytes) -> Packet:
    """Do as ``decode`` does, and return the caller's wishes too."""
    try:
        fields = json.loads(data, parse_constant=_refuse)
        if fields["version"] != VERSION:
            raise ValueError(f"its version is not {VERSION}")
        kind = _TYPES[fields["type"]]
        if issubclass(kind, Call):
            message: Message = _call(kind, fields)
        else:
            message = _vote(fields) if kind is Vote else _convert(fields, kind)
        return Packet(message, _convert(fields, Wishes))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise ValueError(
            f"malformed message: {type(error).__name__}: {error}"
        ) from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _convert(fields: dict[str, Any], kind: type) -> Any:
    # Not strict, since many languages write the number 1 as 1.0.
    return msgspec.convert(fields, kind, strict=False)


def _call(kind: type[Call], fields: dict[str, Any]) -> Call:
    tallies = dict(fields.get("tallies", ()))
    arguments = [
        Argument(*(a[name] for name in Argument._fields))
        for a in fields.get("arguments", ())
    ]
    call: Call = _convert(fields | {"tallies": tallies, "arguments": arguments}, kind)
    return replace(
        call,
        tallies=FrozenDict(call.tallies),
        previous=FrozenDict(call.previous),
        data=check_data(call.data),
    )


def _vote(fields: dict[str, Any]) -> Vote:
    vote: Vote = _convert(fields, Vote)
    usage = vote.usage or Usage()
    if any(amount and amount < 0 for amount in asdict(usage).values()):
        raise ValueError("its usage is negative")
    return replace(vote, cause="refused") if fields.get("refused") else vote


def too_big(what: str, data: bytes, limit: int) -> str:
    """Say that a message is more than the broker takes."""
    size = f"{len(data):,} bytes, and the broker's max_payload is {limit:,}"
    return f"the {what} is too large: {size}"
