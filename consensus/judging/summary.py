"""What a batch came to: its rows by status, and how each judge did."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from consensus.judging.gate import UNASKED, Gate
from consensus.judging.spending import Spending
from consensus.judging.swap import is_flip
from consensus.judging.verdicts import Verdict
from protocol.results import VoteResult


@dataclass(slots=True)
class JudgeSummary:
    """One judge over all rows. ``flips`` is out of the first rounds it ``answered``."""

    new: Spending
    reused: Spending
    failures: int = 0
    first_failure: str = ""
    answered: int = 0
    flips: int = 0

    @property
    def flip_rate(self) -> float | None:
        """The share of its answers that changed with the order, if it gave any."""
        return self.flips / self.answered if self.answered else None


class Summary:
    """Counts verdicts as they are written.

    ``stop`` says why the batch stopped early. ``skipped`` counts calls that stopping a
    round early saved. ``kept`` has the outputs that were not replaced, and why.
    """

    def __init__(
        self, gate: Gate, reused: Mapping[str, Spending], is_swapped: bool
    ) -> None:
        self.judges = {
            name: JudgeSummary(new, reused.get(name, Spending()))
            for name, new in gate.spending.items()
        }
        self.stop, self.down = gate.stop, gate.down
        self.is_swapped = is_swapped
        self.statuses: Counter[str] = Counter()
        self.to_review = self.skipped = 0
        self.first_aborted: VoteResult | None = None
        self.kept: dict[Path, str] = {}

    @property
    def new(self) -> Spending:
        """What this run bought."""
        return Spending.total(judge.new for judge in self.judges.values())

    @property
    def reused(self) -> Spending:
        """What the answers from earlier runs took."""
        return Spending.total(judge.reused for judge in self.judges.values())

    def warnings(self) -> Iterator[str]:
        """Yield a line for each thing that did not go as asked."""
        if self.stop:
            yield f"stopped: {self.stop}"
        for name, cause in self.down.items():
            if cause not in self.stop:
                yield f"agent {name!r} is down: {cause}"
        for path, why in self.kept.items():
            yield f"{path} was left as it was, since {why}"

    def add(self, verdict: Verdict) -> None:
        """Count one row."""
        status, history = verdict.status, verdict.result["history"]
        self.statuses[status] += 1
        self.to_review += verdict.needs_review
        if status == "aborted":
            self.first_aborted = self.first_aborted or verdict.result
        if self.is_swapped:
            self._count_flips(verdict.result)
        for record in history:
            for missing in record["missing"]:
                if missing["cause"] == "skipped":
                    self.skipped += verdict.final * (1 + self.is_swapped)
                elif missing["cause"] != "abstained" and missing["detail"] != UNASKED:
                    judge = self.judges[missing["agent_id"]]
                    judge.failures += 1
                    judge.first_failure = judge.first_failure or missing["detail"]

    def _count_flips(self, result: VoteResult) -> None:
        first = result["history"][0]
        for vote in first["votes"]:
            self.judges[vote["agent_id"]].answered += 1
        for missing in filter(is_flip, first["missing"]):
            judge = self.judges[missing["agent_id"]]
            judge.answered += 1
            judge.flips += 1
