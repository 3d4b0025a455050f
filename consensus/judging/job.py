"""What a batch is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from consensus.files.disk import AnyPath, check_outputs
from consensus.files.tables import TableSource, output_format
from consensus.judging.labels import paths_among
from consensus.judging.panel import (
    CalibrationSource,
    LoadedPanel,
    Notify,
    PanelSource,
    load_panel,
)
from consensus.judging.review import check_review_path
from consensus.learning.truth import TruthSource
from protocol.arithmetic import check_count
from protocol.calibration.loading import check_asking
from protocol.messages import Choice

MAX_CONCURRENCY = 1000


@dataclass(frozen=True, kw_only=True)
class Job:  # pylint: disable=too-many-instance-attributes
    """The arguments of ``batch``.

    template, options, swap: as in a panel file, and in place of its own.
    calibration: what ``calibrate`` returned, or a weight file.
    concurrency: rows at once.
    sample, seed: judge only this many rows, drawn at random.
    max_cost: a cap on what this run spends.
    settle: decide open rows with whoever answered.
    truth: people's labels, by row id.
    out, votes, review, report: files to write.
    dry_run: say what the batch would do, and call no one.
    """

    panel: PanelSource
    rows: TableSource
    journal: AnyPath | None = None
    template: str | None = None
    options: Sequence[Choice] | None = None
    swap: Mapping[Any, str] | None = None
    calibration: CalibrationSource | None = None
    concurrency: int = 8
    sample: int | None = None
    seed: int = 0
    max_cost: float | None = None
    settle: bool = False
    truth: TruthSource | None = None
    out: AnyPath | None = None
    votes: AnyPath | None = None
    review: AnyPath | None = None
    report: AnyPath | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        if check_count(self.concurrency, "concurrency") > MAX_CONCURRENCY:
            raise ValueError(f"concurrency: the limit is {MAX_CONCURRENCY:,}")
        if self.sample is not None:
            check_count(self.sample, "sample")

    def load_panel(self, notify: Notify) -> LoadedPanel:
        """Load the panel, with what this job says in place of its own."""
        panel = load_panel(self.panel, self.calibration, notify, self.concurrency)
        given = {"template": self.template, "options": self.options, "swap": self.swap}
        asking: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
        panel = replace(panel, **asking)
        check_asking(panel.rules.calibration, bool(panel.swap), panel.template_hash)
        if panel.swap:  # or a tie would go to the first position after all
            panel = replace(panel, rules=replace(panel.rules, ordered=False))
        if panel.question and panel.template is None:
            notify(
                "a batch asks each row's question, not the panel's; to put your own "
                'words round a row, use template = "... {{ question }}"'
            )
        return panel

    def journal_path(self, panel: LoadedPanel) -> Path | None:
        """Return where the answers are kept, if anywhere."""
        path = self.journal or panel.journal or (self.out and f"{self.out}.journal")
        return Path(path) if path else None

    def check_files(self, journal: Path | None) -> None:
        """Refuse, before any work, a file that cannot or should not be written."""
        inputs = paths_among([self.panel, self.rows, self.calibration])
        others = paths_among([self.out, self.votes, self.report, journal])
        check_outputs(others, inputs + paths_among(self.truth))
        # The review file may be the truth too: one that has labels is never replaced.
        check_outputs(paths_among(self.review), inputs + others)
        for table in paths_among([self.out, self.votes, self.review]):
            output_format(table)
        if self.review:
            check_review_path(Path(self.review))
