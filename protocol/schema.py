"""Checking a table of settings against a model, with one line for each mistake."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from protocol.mistakes import suggest


class Strict(BaseModel):
    """A table in which unknown keys and wrong types are mistakes."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, defer_build=True
    )


_Model = TypeVar("_Model", bound=BaseModel)


def validate(model: type[_Model], data: Any) -> _Model:
    """Return ``data`` as a ``model``, or raise ValueError with the key and the fix.

    The message never repeats a value, which could be a key pasted in the wrong place.
    """
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the spelling is the cause.
        errors = sorted(invalid.errors(), key=lambda e: e["type"] != "extra_forbidden")
    key, kind = str(errors[0]["loc"][0]) if errors[0]["loc"] else "", errors[0]["type"]
    if kind == "extra_forbidden":
        fix = f"unknown key; {suggest(key, list(model.model_fields))}"
    elif kind == "missing":
        fix = "missing; add it"
    else:
        fixes = [e["msg"] for e in errors if e["loc"][:1] == errors[0]["loc"][:1]]
        fix = " or ".join(dict.fromkeys(fixes)).replace("Value error, ", "")
        fix = fix.replace(" or Input should be", " or")
        fix = fix.replace("Input should", "should")
    raise ValueError(f"{key}: {fix}" if key else fix)


def check_placed(strays: set[str], table: str) -> None:
    """Refuse keys that belong in another table."""
    if strays:
        raise ValueError(f"{min(strays)}: put it under a [{table}] line")
