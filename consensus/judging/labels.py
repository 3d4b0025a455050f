"""People's labels, matched to a batch's rows."""

import os
from collections.abc import Mapping, Set
from functools import partial
from pathlib import Path
from typing import Any

from consensus.judging.panel import Notify
from consensus.judging.questions import Questions
from consensus.judging.spool import Spool
from consensus.learning.text_hash import TextHash
from consensus.learning.truth import TruthSource, read_truth
from protocol.equality import to_number
from protocol.messages import StartVote
from protocol.replies.labels import Labels


def read_labels(
    source: TruthSource, questions: Questions, spool: Spool, notify: Notify
) -> dict[str, Any]:
    """Return the label of each row that has one, as the row's options spell it."""
    hashes = partial(_text_hashes, questions)
    truth = read_truth(source, normalize=str.casefold, text_hashes=hashes)
    if truth.outdated and not questions.id_column:
        _refuse_renumbered(questions, truth.outdated)
    for note in truth.outdated_note():
        notify(note)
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


def _text_hashes(questions: Questions, names: Set[str]) -> dict[str, TextHash]:
    rows = enumerate(questions.table if names else ())
    named = ((questions.id_of(position, row), row) for position, row in rows)
    return {name: questions.text_hash(row) for name, row in named if name in names}


def _refuse_renumbered(questions: Questions, outdated: Mapping[str, str]) -> None:
    """Without ids, an inserted row moves all the later labels to other rows."""
    for position, row in enumerate(questions.table):
        if (name := questions.id_of(position, row)) in outdated:
            raise questions.table.error(
                f"this is not the row that {outdated[name]} has as number {name}. "
                "Rows without an id go by number: undo the edit, or add an id column"
            )
