"""The forms that a request can take, and which of them a server is known to accept."""

from collections.abc import Hashable
from enum import IntEnum
from typing import Any, NamedTuple

from actors.agents.llm.diagnosis import Trouble

_SHAPES_REMEMBERED = 1024


class Format(IntEnum):
    """How firmly the reply is held to JSON, firmest first."""

    SCHEMA = 0
    JSON = 1
    TEXT = 2


class Form(NamedTuple):
    """The parts of a request that may change to suit a server."""

    format: Format
    stream: bool

    def fields(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Return the request fields that ask for this form."""
        fields: dict[str, Any] = {"stream": self.stream}
        if self.stream:
            fields["stream_options"] = {"include_usage": True}
        if self.format is Format.SCHEMA:
            strict = {"name": "ballot", "strict": True, "schema": schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif self.format is Format.JSON:
            fields["response_format"] = {"type": "json_object"}
        return fields


class Habits:
    """What a server has shown that it accepts. Only a request that worked teaches.

    A ``shape`` stands for a schema. One question changes the format for no other, unless
    the server says that it has no such format at all.
    """

    def __init__(self) -> None:
        self._firmest = Format.SCHEMA
        self._stream: bool | None = None
        self._worked: dict[Hashable, Format] = {}
        self._rejected_once: set[Hashable] = set()

    def first_form(self, shape: Hashable, stream: bool) -> Form:
        """Return the form to try first, for a caller who would like ``stream``."""
        return Form(
            format=self._worked.get(shape, self._firmest),
            stream=stream if self._stream is None else self._stream,
        )

    def next_form(
        self, shape: Hashable, form: Form, troubles: list[Trouble]
    ) -> Form | None:
        """Return a form that may mend the last of a request's troubles, if any may."""
        trouble = troubles[-1]
        if trouble is Trouble.STREAM and troubles.count(trouble) == 1:
            return form._replace(stream=not form.stream)
        untried = trouble is Trouble.UNCLEAR and shape not in self._worked
        if untried or trouble in (Trouble.FORMAT, Trouble.SCHEMA):
            if form.format is not Format.TEXT:
                return form._replace(format=Format(form.format + 1))
        if trouble is Trouble.UNCLEAR and form.stream:
            return form._replace(stream=False)
        return None

    def learn(self, shape: Hashable, form: Form, troubles: list[Trouble]) -> None:
        """Note that ``form`` worked, after these troubles with others."""
        if Trouble.STREAM in troubles:
            self._stream = form.stream
        if Trouble.FORMAT in troubles and Format.SCHEMA not in self._worked.values():
            self._firmest = form.format
        if len(self._worked) + len(self._rejected_once) > _SHAPES_REMEMBERED:
            self._worked, self._rejected_once = {}, set()
        if form.format <= self._firmest or shape in self._rejected_once:
            self._worked[shape] = min(form.format, self._worked.get(shape, Format.TEXT))
        else:
            self._rejected_once.add(shape)
