"""What each row of a table asks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from actors.asking import sees
from actors.digest import digest
from actors.journal.items import Items, Samples
from consensus.files.tables import (
    Row,
    Table,
    TableSource,
    json_ready,
    open_table,
    trimmed,
)
from consensus.files.tables.cells import listed_in
from consensus.files.tables.delimited import MAX_CELL
from consensus.judging.panel import LoadedPanel
from consensus.judging.swap import Swap
from consensus.judging.template import Template, column_named
from consensus.learning.text_hash import TextHash
from protocol.machine import start_vote
from protocol.messages import Choice, StartVote

MAX_OPTIONS = 10_000


class Order(NamedTuple):
    """One way of putting a row to the judges, and what their answers are filed under."""

    call: StartVote
    items: Items


class Question(NamedTuple):
    """The row at ``position``, counted from 0. Under a swap it has a second order."""

    position: int
    given: Order
    swapped: Order | None


class Questions:
    """Goes through a table's rows as questions, and raises at the first bad one.

    ``id_column`` is None if the rows are numbered. ``text_column`` is None if a template
    makes the text. ``sources`` maps each name that the text is made from to its column.
    """

    def __init__(
        self,
        table: Table,
        panel: LoadedPanel,
        template: Template | None,
        swap: Swap | None,
    ) -> None:
        self.table, self.swap, self.ballot = table, swap, panel.rules.hooks.ballot
        self.panel, self._template = panel, template
        self.id_column = table.find("id", "item")
        self.options_column = table.find("options")
        self.text_column = None if template else _question_column(table)
        names = template.names if template else ["question"]
        self.sources = {n: column_named(table, n, "template") for n in names}
        see_rows = [sees(agent, "sees_data") for agent in panel.agents]
        self._any_see_rows, self._all_see_rows = any(see_rows), all(see_rows)
        self._swapped_columns = self._find_swapped(swap) if swap else []

    def __iter__(self) -> Iterator[Question]:
        with closing(Samples(self._any_see_rows)) as samples:
            for position, row in enumerate(self.table):
                try:
                    call = self._call(self.id_of(position, row), row)
                    given = Order(call, samples.next(call))
                    swapped = self._swapped(given, row) if self.swap else None
                except (TypeError, ValueError) as error:
                    raise self.table.error(str(error)) from None
                yield Question(position, given, swapped)

    def id_of(self, position: int, row: Row) -> str:
        """Return what a row is called."""
        return trimmed(row.get(self.id_column)) if self.id_column else str(position + 1)

    def text_hash(self, row: Row, question: str = "") -> TextHash:
        """Return what shows whether a row was edited. Give its ``question`` if it is at hand."""
        cells = {column: row.get(column) for column in self.sources.values()}
        return TextHash.of(question or self._text(row), cells)

    def unseen_columns(self) -> list[str]:
        """Return the columns that a user may wrongly expect the judges to see."""
        if self._template or self._all_see_rows:
            return []
        used = self.id_column, self.text_column, self.options_column
        return [name for name in self.table.header if name not in used]

    def _call(self, name: str, row: Row) -> StartVote:
        text = self._text(row)
        if not name or not text:
            raise ValueError(f"the {'question' if name else 'id'} is empty")
        if len(text) > MAX_CELL:  # the results could not be read back
            raise ValueError(
                f"the question is over the limit of {MAX_CELL:,} characters"
            )
        own = _options(row.get(self.options_column)) if self.options_column else []
        options = own or self.panel.options
        data = json_ready(row) if self._any_see_rows else None
        return start_vote(self.panel.rules, name, options, text, data)

    def _text(self, row: Row) -> str:
        if self._template:
            return self._template.render(row, self.sources)
        cell = row.get(self.sources["question"])
        # A CSV file's line ends are its editor's doing. In other formats they are text.
        if isinstance(cell, str) and not self.table.delimiter:
            return cell.strip()
        return trimmed(cell)

    def _swapped(self, given: Order, row: Row) -> Order:
        assert self.swap
        self.swap.check(given.call.options)
        first, second = self._swapped_columns
        mirrored = row | {first: row.get(second), second: row.get(first)}
        call = self._call(f"{given.call.vote_id} (swapped)", mirrored)
        # Filed beside the given order, so no other row's answer is taken for this one's.
        mark = digest(call.question)
        question = f"{given.items.question} swapped {mark}"
        if given.items.row == given.items.question:
            return Order(call, Items(question, question))
        columns = digest(mark, sorted(self._swapped_columns))
        return Order(call, Items(question, f"{given.items.row} swapped {columns}"))

    def _find_swapped(self, swap: Swap) -> list[str]:
        if self.ballot != "choice":
            raise ValueError("swap needs a vote for one option, not a number or a list")
        columns = [column_named(self.table, name, "swap") for name in swap.columns]
        for column in columns:
            if column not in self.sources.values() and not self._all_see_rows:
                raise ValueError(
                    f"swap names the column {column!r}, which no template shows; "
                    "put it in the template"
                )
        return columns


@contextmanager
def open_questions(rows: TableSource, panel: LoadedPanel) -> Iterator[Questions]:
    """Open rows as they are now: a later edit of their file is not seen."""
    template = None if panel.template is None else Template(panel.template)
    swap = None if panel.swap is None else Swap(panel.swap)
    names = template.names if template else ["question"]
    known = [*names, *(n.replace("_", " ") for n in names), "id", "item", "options"]
    with open_table(rows, optional=known, snapshot=True) as table:
        yield Questions(table, panel, template, swap)


def _question_column(table: Table) -> str:
    try:
        return table.require("question")
    except ValueError as error:
        if not table.header:
            raise ValueError(f"{table.name}: there are no questions in it") from None
        raise ValueError(
            f"{error}. To ask about other columns, give the panel a template"
        ) from None


def _options(value: Any) -> list[Choice]:
    """Return a row's own options. A number among them is text, as the file spelt it."""
    if isinstance(value, list):
        value = [str(each) if isinstance(each, float) else each for each in value]
    if not (cell := trimmed(value)):
        return []
    if (options := listed_in(cell)) is None:
        options = [option.strip() for option in cell.split("|") if option.strip()]
        if len(options) < 2:
            raise ValueError('separate the options with |, as in "yes|no"')
    if len(options) > MAX_OPTIONS:
        raise ValueError(f"more than the limit of {MAX_OPTIONS:,} options")
    return options
