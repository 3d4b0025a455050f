"""What every table offers, whatever holds it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from actors.text import printable
from consensus.files.tables.cells import trimmed
from consensus.files.tables.decimals import decimal_points

Row = dict[str, Any]
BLOCK_ROWS = 512


def fold(name: str) -> str:
    """Return a column's name as it is matched."""
    return name.strip().casefold()


class Table(ABC):
    """A header and rows, which may be gone through any number of times.

    ``header`` has the user's own names for the columns. A row maps them to its cells.
    A row of JSON Lines or of mappings may lack some, so read it with ``row.get``.
    """

    unit = "row"
    delimiter: str | None = None  # of a CSV or TSV file

    def __init__(self, name: str) -> None:
        self.name = name
        self.header: list[str] = []
        self.position = 0  # of the row that was read last, as its user would count

    @abstractmethod
    def __iter__(self) -> Iterator[Row]:
        """Yield the rows, from the first."""

    def blocks(self, names: Sequence[str]) -> Iterator[list[Sequence[Any]]]:
        """Yield these columns, some rows at a time."""
        rows = iter(self)
        while block := list(islice(rows, BLOCK_ROWS)):
            yield [[row.get(name) for row in block] for name in names]

    def find(self, *names: str) -> str | None:
        """Return the user's spelling of the first of these columns that there is."""
        for name in names:
            if found := self._spellings.get(fold(name)):
                if len(found) > 1:
                    raise self._named_twice(found[1])
                return found[0]
        return None

    def require(self, *names: str) -> str:
        """Return what ``find`` does, or raise if there is no such column."""
        if (found := self.find(*names)) is None:
            raise ValueError(
                f"{self.name}: no column named {names[0]!r}; its header has {self.listing()}"
            )
        return found

    def listing(self) -> str:
        """Return the header as a message shows it."""
        return printable(", ".join(self.header)[:200]) or "nothing"

    def error(self, message: str) -> ValueError:
        """Return an error about the row that was read last."""
        return ValueError(f"{self.name}, {self.unit} {self.position}: {message}")

    def number_text(self, cell: Any) -> str:
        """Return a number's cell as text, with a point in place of a decimal comma."""
        text = trimmed(cell)
        try:
            return decimal_points([text], self.delimiter).get(text, text)
        except ValueError as error:
            raise self.error(str(error)) from None

    def like(
        self,
        rows: Sequence[Mapping[str, Any]],
        columns: Sequence[str],
        copied: Mapping[str, str],
        positions: Sequence[int] | None = None,
    ) -> Any:
        """Return ``rows`` in the kind of thing that this table came from.

        That is a DataFrame of ``columns`` for a DataFrame, and otherwise a list of dicts.
        ``copied`` maps each column that was copied from this table to its name here, so
        that it keeps its type. ``positions`` says which of this table's rows they are,
        counted from 0, unless they are all of them in order.
        """
        del columns, copied, positions
        return list(map(dict, rows))

    def _set_header(self, names: Iterable[str]) -> None:
        self.header = list(names)
        seen = set()
        for name in self.header:
            if name in seen:
                raise self._named_twice(name)
            seen.add(name)

    def _named_twice(self, name: str) -> ValueError:
        return ValueError(f"{self.name}: two columns are named {name!r}; rename one")

    @cached_property
    def _spellings(self) -> Mapping[str, list[str]]:
        spellings = defaultdict(list)
        for name in self.header:
            spellings[fold(name)].append(name)
        return spellings
