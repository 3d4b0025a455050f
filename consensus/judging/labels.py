"""People's labels, matched to a batch's rows."""

import os
from pathlib import Path
from typing import Any

from consensus.files.tables import TableSource, open_table, trimmed
from consensus.files.tables.frames import is_frame
from consensus.judging.panel import Notify
from consensus.judging.questions import Questions
from consensus.judging.spool import Spool
from consensus.learning.truth import TruthSource, read_truth, truth_parts
from protocol.equality import to_number
from protocol.messages import StartVote
from protocol.replies.labels import Labels


def read_labels(
    source: TruthSource, questions: Questions, spool: Spool, notify: Notify
) -> dict[str, Any]:
    """Return the label of each row that has one, as the row's options spell it."""
    truth = read_truth(source, normalize=str.casefold)
    if outdated := _outdated(source, questions, spool):
        notify(
            f"rows that were edited since they were labelled: {len(outdated):,}, such as "
            f"{min(outdated)!r}. Their labels are not used; clear them, and label anew"
        )
    labels, strangers = {}, []
    for name, text in (truth.blanks | truth.labels).items():
        if name in outdated:
            continue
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


def _outdated(source: TruthSource, questions: Questions, spool: Spool) -> set[str]:
    """Return the rows that were edited since every label that they have."""
    parts = truth_parts(source)
    edited = [
        (
            _edited_since(part, questions, spool)
            if is_frame(part) or paths_among(part)
            else set()
        )
        for part in parts
    ]
    if outdated := set().union(*edited):
        for part, its_edited in zip(parts, edited):
            labels = read_truth(part, normalize=str.casefold).labels
            outdated -= labels.keys() - its_edited
    return outdated


def _edited_since(source: TableSource, questions: Questions, spool: Spool) -> set[str]:
    """Return the rows whose text is not what a table shows beside their labels."""
    with open_table(source, optional=["id", "truth"], name="truth") as table:
        ids, truth = table.find("id"), table.find("truth")
        shared = [c for c in questions.sources.values() if table.find(c)]
        if not (ids and truth and shared):
            return set()
        theirs = [table.find(f"input.{c}", c) or c for c in shared]
        asked = table.find("question")
        labelled = {}
        for row in table:
            name = trimmed(row.get(ids))
            if trimmed(row.get(truth)) and (question := spool.find(name)):
                # A spreadsheet may respell a cell, as 007 into 7, but not the question.
                now = _words(question.given.call.question)
                if not asked or _words(row.get(asked)) != now:
                    labelled[name] = [_words(row.get(c)) for c in theirs]
    edited = set()
    for position, row in enumerate(questions.table if labelled else ()):
        name = questions.id_of(position, row)
        if name in labelled and labelled[name] != [_words(row.get(c)) for c in shared]:
            if not questions.id_column:  # an inserted row would get another's label
                raise questions.table.error(
                    f"this is not the row that {table.name} has as number {name}. "
                    "Rows without an id go by number: undo the edit, or add an id column"
                )
            edited.add(name)
    return edited


def _words(cell: Any) -> list[str]:
    return trimmed(cell).split()
