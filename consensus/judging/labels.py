"""People's labels, matched to a batch's rows."""

import os
from pathlib import Path
from typing import Any

from consensus.files.tables import open_table, trimmed
from consensus.judging.panel import Notify
from consensus.judging.questions import Questions
from consensus.judging.spool import Spool
from consensus.learning.truth import TruthSource, read_truth
from protocol.equality import to_number
from protocol.messages import StartVote
from protocol.replies.labels import Labels


def read_labels(
    source: TruthSource, questions: Questions, spool: Spool, notify: Notify
) -> dict[str, Any]:
    """Return the label of each row that has one, as the row's options spell it."""
    truth = read_truth(source, normalize=str.casefold)
    for path in () if questions.id_column else paths_among(source):
        _check_same_rows(path, questions)
    labels, strangers = {}, []
    for name, text in (truth.blanks | truth.labels).items():
        if not (question := spool.find(name)):
            strangers.append(name)
        elif name in truth.labels or text in question.given.call.options:
            labels[name] = _as_answer(text, question.given.call)
    if strangers:
        notify(
            f"{len(strangers):,} labels are for ids that no row has, "
            f"such as {strangers[0]!r}"
        )
    return labels


def paths_among(source: object) -> list[Path]:
    """Return the files that a source, or a list of sources, names."""
    sources = source if isinstance(source, (list, tuple)) else [source]
    return [Path(each) for each in sources if isinstance(each, (str, os.PathLike))]


def _as_answer(label: str, call: StartVote) -> Any:
    if call.ballot == "number":
        try:
            return to_number(label)
        except ValueError:
            wanted = "a number"
    elif not call.options:
        return label
    elif (option := Labels(call.options).named(label)) is not None:
        return option
    else:
        wanted = f"one of {', '.join(map(str, call.options[:20]))}"
    raise ValueError(f"the truth of row {call.vote_id!r} is {label!r}, not {wanted}")


def _check_same_rows(path: Path, questions: Questions) -> None:
    """Rows without ids go by number, so an inserted row would get another's label."""
    with open_table(path, optional=["id", "truth"]) as table:
        name, truth = table.find("id"), table.find("truth")
        shared = [c for c in questions.sources.values() if table.find(c)]
        if not (name and truth and shared):
            return
        theirs = [table.find(f"input.{c}", c) or c for c in shared]
        labelled = {
            trimmed(row.get(name)): [trimmed(row.get(c)) for c in theirs]
            for row in table
            if trimmed(row.get(truth))
        }
    for position, row in enumerate(questions.table):
        cells = labelled.get(questions.id_of(position, row))
        if cells and cells != [trimmed(row.get(c)) for c in shared]:
            raise questions.table.error(
                f"this is not the row that {path} has as number {position + 1}. "
                "Rows without an id go by number: undo the edit, or add an id column"
            )
