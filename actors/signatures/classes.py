"""What a user wrote in a class."""

import dataclasses
import inspect
import re
from operator import attrgetter
from types import FunctionType
from typing import Any

from msgspec import Struct

_pydantic_parts = attrgetter(
    *("annotation", "default", "default_factory", "metadata"),
    *("alias", "title", "description", "examples", "json_schema_extra"),
)


def class_body(kind: type) -> dict[str, Any]:
    """Return what the user wrote in a class, less what Python and libraries add."""
    body = {
        name: value
        for name, value in sorted(vars(kind).items())
        if _is_written(value) or not re.fullmatch("_.*_|_abc_impl", name)
    }
    # A record may be the schema of a reply, and then these are a part of the prompt.
    doc = inspect.cleandoc(kind.__doc__ or "")
    is_generated = doc.startswith(f"{kind.__name__}(")
    return body | {"__doc__": "" if is_generated else doc, "__fields__": _fields(kind)}


def _fields(kind: type) -> list[object]:
    """Return the name, the type and the default of each field of a record."""
    body = vars(kind)
    if hasattr(kind, "__pydantic_validator__"):
        own = body.get("__pydantic_fields__") or body.get("model_fields", {})
        return [(name, _pydantic_parts(field)) for name, field in own.items()]
    if dataclasses.is_dataclass(kind):
        fields = dataclasses.fields(kind)
        return [(f.name, f.type, f.default, f.default_factory) for f in fields]
    if issubclass(kind, (tuple, dict, Struct)):  # as NamedTuple and TypedDict make
        names = "_field_defaults", "__struct_defaults__"
        return [inspect.get_annotations(kind), [getattr(kind, n, None) for n in names]]
    return []


def _is_written(value: object) -> bool:
    """Say whether this is a function, and none that Python makes for a record or an enum."""
    if not isinstance(value, FunctionType):
        return False
    code = getattr(inspect.unwrap(value), "__code__", value.__code__)
    maker = value.__module__ or ""
    is_made = re.fullmatch("collections|dataclasses|enum|typing|namedtuple_.*", maker)
    return not (is_made or code.co_qualname.startswith("__create_fn__"))
