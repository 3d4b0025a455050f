"""Telling a decimal comma from a comma between thousands."""

import re
from collections.abc import Collection

_DECIMAL_COMMA = re.compile(
    r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[. \xa0\u202f]\d{3})+),\d+(?:[eE][-+]?\d+)?"
)
_DECIMAL_POINT = re.compile(r"[-+]?(?:\d*\.\d+|[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?)")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TO_POINT = str.maketrans(",", ".", ". \xa0\u202f")


def decimal_points(
    texts: Collection[str], delimiter: str | None, all_numbers: bool = True
) -> dict[str, str]:
    """Return a spelling with a point for each of a column's texts that has a decimal comma.

    ``6,209`` may be either kind, so the column's other cells decide. If they cannot, it
    is refused in a column of ``all_numbers``. Among labels it is left as it is.
    """
    if delimiter is None or not (all_numbers or delimiter == ";"):
        return {}
    commas = [text for text in texts if "," in text and _DECIMAL_COMMA.fullmatch(text)]
    if not commas:
        return {}
    points = [text for text in texts if _DECIMAL_POINT.fullmatch(text)]
    points = [text for text in points if not _DECIMAL_COMMA.fullmatch(text)]
    has_commas = not all(map(_EITHER.fullmatch, commas))
    if has_commas:  # beside which 1.234 is in doubt too, and puts 6,209 in doubt
        doubted = [*points, *commas] if points else []
    else:  # a file with decimal commas is seldom delimited by them, and has no points
        doubted = [] if points and delimiter == "," else commas
    if unclear := next(filter(_EITHER.fullmatch, doubted), None):
        if not all_numbers:
            return {}
        raise ValueError(
            f"{unclear!r} may mean {unclear.replace(',', '.')} or "
            f"{re.sub('[.,]', '', unclear)}; save the table as .xlsx, or write each number "
            "with a decimal point and no mark between thousands"
        )
    return {text: text.translate(_TO_POINT) for text in commas} if has_commas else {}
