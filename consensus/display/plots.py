"""A sweep's summary as a picture."""

import math
from collections import defaultdict
from numbers import Real
from pathlib import Path
from typing import Any

from actors.failures import needs_extra
from simulation.grid import Plan
from simulation.measures import Cell, measures_of, shares_among

with needs_extra("plot"):
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

MAX_LINES = 30
_LINES_IN_A_COLUMN = 15
_TITLES = {
    "accuracy": "Accuracy",
    "consensus": "Consensus",
    "rounds": "Mean rounds",
    "forced": "Forced",
    "aborted": "Aborted",
}


def check_plot(path: Path, plan: Plan) -> None:
    """Refuse a picture that cannot be drawn, before the sweep is run."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path}: name the plot .png, .svg or .pdf")
    if math.prod(len(plan.axes()[name]) for name in _by_length(plan)[1:]) > MAX_LINES:
        raise ValueError(f"a plot holds up to {MAX_LINES} lines; vary fewer parameters")


def _by_length(plan: Plan) -> list[str]:
    """Return the parameters that vary; the one with most values goes along the x axis."""
    return sorted(plan.varied(), key=lambda name: -len(plan.axes()[name]))


def plot_sweep(path: Path, plan: Plan, cells: list[Cell]) -> None:
    """Draw each measure with its 95% interval."""
    across, *others = _by_length(plan) or [""]
    lines = defaultdict(list)
    for cell in cells:
        labels = plan.labels(cell["parameters"])
        name = ", ".join(f"{n} = {labels[n]}" for n in others)
        lines[name].append(cell | {"parameters": labels})
    measures = measures_of(cells)
    shares = shares_among(measures)
    # A user's names are text, even with a dollar sign in them.
    with rc_context({"text.parse_math": False}):
        figure, panels, key = _lay_out(len(measures))
        for panel, measure in zip(panels, measures):
            for number, (name, line) in enumerate(lines.items()):
                _draw_line(panel, _points(line, across, measure), number, name)
            title = _TITLES.get(measure, measure) if shares else measure
            panel.set(title=title, xlabel=across)
            if measure in shares:
                panel.yaxis.set_major_formatter(PercentFormatter(1))
        key.legend(
            handles=panels[0].get_lines() if others else [],
            title=f"{plan.repeats:,} runs a point, with 95% intervals",
            loc="center",
            frameon=False,
            ncols=math.ceil(len(lines) / _LINES_IN_A_COLUMN),
        )
        figure.savefig(path, dpi=120)


def _lay_out(measures: int) -> tuple[Figure, list[Axes], Axes]:
    """Return a figure with a panel for each measure, and one for the key."""
    columns = 2 if measures in (1, 3) else 3
    rows = math.ceil((measures + 1) / columns)
    figure = Figure(figsize=(4 * columns, 3.5 * rows), layout="constrained")
    *panels, key = (
        figure.add_subplot(rows, columns, n + 1) for n in range(measures + 1)
    )
    for panel in panels:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    key.axis("off")
    return figure, panels, key


def _points(line: list[Cell], across: str, measure: str) -> list[tuple[Any, Any]]:
    """Return the x and the figures of each cell that has this measure."""
    xs = [cell["parameters"].get(across, "") for cell in line]
    is_scale = all(isinstance(x, Real) and not isinstance(x, bool) for x in xs)
    points = [
        (float(x) if is_scale else str(x), cell[measure])
        for x, cell in zip(xs, line)
        if cell.get(measure, {}).get("interval")
    ]
    return sorted(points, key=lambda point: point[0]) if is_scale else points


def _draw_line(
    panel: Axes, points: list[tuple[Any, Any]], number: int, name: str
) -> None:
    xs, colour = [x for x, _ in points], f"C{number % 10}"
    style = "o" + ("-", "--", ":")[number // 10]
    panel.plot(xs, [y["mean"] for _, y in points], style, c=colour, ms=4, label=name)
    lows, highs = ([y["interval"][end] for _, y in points] for end in (0, 1))
    panel.vlines(xs, lows, highs, colour, alpha=0.6)
