"""A batch as one page. Its size does not grow with the rows."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from actors.text import show_cost, show_vote
from consensus.display.reports import write_page
from consensus.judging.report_figures import ReportFigures
from consensus.judging.spending import Spending
from consensus.judging.summary import Summary
from consensus.judging.verdicts import Verdict, words_in
from protocol.intervals import mean_interval, share_interval

_MOST_BARS = 12
_LONGEST_TEXT = 5000  # characters of a question or a reason


def write_batch_report(
    path: Path, source: str, summary: Summary, figures: ReportFigures
) -> None:
    """Write the verdicts' shares, how each judge did, and the most disputed rows."""
    is_numeric, winners = figures.ballot == "number", figures.winners
    spent = Spending.total([summary.new, summary.reused])
    write_page(
        path,
        "batch.html",
        source=Path(source).name,
        summary=summary,
        cost=show_cost(spent.cost),
        new_cost=show_cost(summary.new.cost),
        is_numeric=is_numeric,
        mean=_mean(winners) if is_numeric and winners else None,
        shares=_shares(_in_bands(winners) if is_numeric else _commonest(winners)),
        judges=[_judge(name, summary, figures) for name in summary.judges],
        alpha=figures.alpha.value,
        disputed=list(map(_disputed, figures.disputed)),
    )


def _mean(winners: Counter[float]) -> dict[str, Any]:
    total = sum(value * n for value, n in winners.items())
    squares = sum(value * value * n for value, n in winners.items())
    size = winners.total()
    return {"value": total / size, "interval": mean_interval(total, squares, size)}


def _commonest(winners: Counter[Any]) -> list[tuple[str, int]]:
    bars = [
        (_clip(str(winner), 200), n) for winner, n in winners.most_common(_MOST_BARS)
    ]
    rest = winners.total() - sum(n for _, n in bars)
    return [*bars, ("all others", rest)] if rest else bars


def _in_bands(winners: Counter[float]) -> list[tuple[str, int]]:
    """Return a bar for each number, or if there are many, for each of a few round bands."""
    if len(winners) <= _MOST_BARS:
        return [(f"{value:.4g}", n) for value, n in sorted(winners.items())]
    least = (max(winners) - min(winners)) / (_MOST_BARS - 1)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= least)
    bands: Counter[int] = Counter()
    for value, n in winners.items():
        bands[math.floor(round(value / step, 9))] += n
    return [
        (f"{band * step:g} to under {(band + 1) * step:g}", bands[band])
        for band in range(min(bands), max(bands) + 1)
    ]


def _shares(bars: list[tuple[str, int]]) -> list[dict[str, Any]]:
    size = sum(n for _, n in bars)
    return [
        {
            "name": name,
            "rows": n,
            "share": n / size,
            "interval": share_interval(n, size),
        }
        for name, n in bars
    ]


def _judge(name: str, summary: Summary, figures: ReportFigures) -> dict[str, Any]:
    judge, closeness = summary.judges[name], figures.closeness[name]
    spent = Spending.total([judge.new, judge.reused])
    return {
        "name": name,
        "cost": show_cost(spent.cost),
        "tokens": spent.tokens,
        "failures": judge.failures,
        "first_failure": judge.first_failure,
        "flip_rate": judge.flip_rate,
        "closeness": closeness.total / closeness.rows if closeness.rows else None,
    }


def _disputed(verdict: Verdict) -> Mapping[str, Any]:
    return {
        "id": verdict.call.vote_id,
        "question": _clip(verdict.call.question),
        "status": verdict.status,
        "winner": None if verdict.winner is None else _show(verdict.winner),
        "rounds": [
            [
                (name, None if vote is None else _show(vote), _clip(reason or ""))
                for name, (vote, reason) in words_in(record).items()
                if vote is not None or reason
            ]
            for record in verdict.result["history"]
        ],
    }


def _show(vote: Any) -> str:
    return f"{vote:.4g}" if isinstance(vote, float) else _clip(show_vote(vote), 200)


def _clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[:length]} […]"
