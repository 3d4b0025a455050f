"""A sweep's summary as a picture."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from actors.failures import needs_extra
from simulation.grid import Plan

with needs_extra("plot"):
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

MAX_LINES = 30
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


def plot_sweep(path: Path, plan: Plan, cells: list[dict[str, Any]]) -> None:
    """Draw each measure with its 95% interval."""
    across, *others = _by_length(plan) or [""]
    lines = defaultdict(list)
    for cell in cells:
        lines[", ".join(f"{n} = {cell['parameters'][n]}" for n in others)].append(cell)
    figure = Figure(figsize=(12, 7), layout="constrained")
    *panels, key = figure.subplots(2, 3).flat
    for panel, (measure, title) in zip(panels, _TITLES.items()):
        for number, (label, line) in enumerate(lines.items()):
            points = [(c["parameters"].get(across, ""), c[measure]) for c in line]
            _draw_line(panel, points, number, label)
        panel.set(title=title, xlabel=across)
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
        if measure != "rounds":
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    key.axis("off")
    note = f"{cells[0]['runs']:,} runs a point, with 95% intervals"
    handles, labels = panels[0].get_legend_handles_labels()
    key.legend(handles, labels, title=note, loc="center", frameon=False)
    figure.savefig(path, dpi=120)


def _draw_line(
    panel: Axes, points: list[tuple[Any, Any]], number: int, label: str
) -> None:
    if any(isinstance(x, (str, bool)) for x, _ in points):
        points = [(str(x), figures) for x, figures in points]
    else:
        points.sort(key=lambda point: point[0])
    xs, colour = [x for x, _ in points], f"C{number % 10}"
    style = "o" + ("-", "--", ":")[number // 10]
    panel.plot(xs, [y["mean"] for _, y in points], style, c=colour, ms=4, label=label)
    lows, highs = zip(*(y["interval"] for _, y in points))
    panel.vlines(xs, lows, highs, colour, alpha=0.6)
