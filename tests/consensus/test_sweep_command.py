"""``consensus sweep``, alone and on a real Dask cluster."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.kit import eventually, free_port, is_listening, need, rows, running, write


def test_sweep_writes_rows_a_plot_and_any_rows_transcript(command):
    write(
        s_toml="repeats = 20\n[grid]\nsize = [3, 5]\nweights = ['equal', 'pareto']\ndrop = 0.2"
    )
    status, out, _ = command(
        "sweep", "s.toml", "--out", "runs.csv", "--plot", "runs.png"
    )
    assert status == 0 and "80 runs" in out
    assert Path("runs.png").read_bytes().startswith(b"\x89PNG")
    row = next(row for row in rows("runs.csv")[40:] if row["status"] == "decided")
    _, out, _ = command("sweep", "s.toml", "--row", row["run"])
    assert "START_VOTE" in out and command("sweep", "s.toml", "--row", -1)[0] == 2
    assert f"{row['winner']} won by consensus in round {row['rounds']}" in out


def test_a_users_model_has_the_same_rows_plot_and_row(command):
    Path("study").mkdir()
    Path("study/cost_model.py").write_text(
        "def model(seed, size, unit):\n"
        "    return {'cost in $ or $': size * seed, 'none': None, 'x': 1 / (size - seed)}",
        "utf-8",
    )
    grid = "[grid]\nsize = [4, 5]\nunit = ['$^', '$_']"
    text = f"model = 'cost_model:model'\nrepeats = 3\n{grid}"
    Path("study/s.toml").write_text(text, "utf-8")
    status, out, _ = command(
        "sweep", "study/s.toml", "--out", "r.csv", "--plot", "r.svg"
    )
    assert status == 0 and "4 (-5.937 to 13.94)" in out
    assert "cost in $ or $" in Path("r.svg").read_text("utf-8")
    _, out, _ = command("sweep", "study/s.toml", "--row", 8)
    assert "run 8 (seed 2, size = 5, unit = $^)" in out
    assert rows("r.csv")[8]["x"] in out
    Path("study/s.toml").write_text(text.replace("= 3", "= 5"), "utf-8")
    for more in (["--out", "r.csv"], ["--row", 4]):
        assert command("sweep", "study/s.toml", *more)[::2] == (
            2,
            "error: run 4 (seed 4, size = 4, unit = $^): ZeroDivisionError: "
            "division by zero (cost_model.py, line 2)\n",
        )


@pytest.fixture(name="cluster")
def _cluster(tmp_path):
    """Start a sweep on Dask. Its model, which no worker can import, waits at run 50."""
    need("Dask", find_spec("distributed"))
    (tmp_path / "gated.py").write_text(
        "import os, time\n"
        "def model(seed):\n"
        f"    while seed >= 50 and not os.path.exists({str(tmp_path / 'go')!r}):\n"
        "        time.sleep(0.01)\n"
        "    return {'double': 2 * seed}\n"
    )
    (tmp_path / "s.toml").write_text("model = 'gated:model'\nrepeats = 60")
    port, out = free_port(), tmp_path / "runs.csv"
    address = f"tcp://127.0.0.1:{port}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0".split()
    with ExitStack() as stack:

        def start(*line, stderr=subprocess.DEVNULL):
            pipes = {"stderr": stderr, "stdout": subprocess.DEVNULL, "text": True}
            return stack.enter_context(running(sys.executable, "-m", *line, **pipes))

        def add_worker():
            return start(
                "dask", "worker", address, *local, "--no-nanny", "--nthreads", 12
            )

        scheduler = start("dask", "scheduler", *local, "--port", port)
        worker = add_worker()
        eventually(lambda: is_listening(port), 60)
        line = ["sweep", tmp_path / "s.toml", "--out", out, "--scheduler", address]
        sweep = start("consensus", *line, stderr=subprocess.PIPE)
        eventually(lambda: out.exists() and len(rows(out)) == 50, 60)
        yield SimpleNamespace(
            scheduler=scheduler, worker=worker, add_worker=add_worker, sweep=sweep
        )


def doubles(folder):
    return [int(row["double"]) for row in rows(folder / "runs.csv")]


def test_a_dask_cluster_that_loses_a_worker_loses_no_row(cluster, tmp_path):
    cluster.worker.kill()
    cluster.worker.wait()
    (tmp_path / "go").touch()
    cluster.add_worker()
    assert cluster.sweep.wait(120) == 0
    assert doubles(tmp_path) == list(range(0, 120, 2))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_losing_dasks_scheduler_gives_one_line_and_keeps_the_rows(
    cluster, tmp_path, ending
):
    cluster.scheduler.send_signal(ending)
    (line,) = cluster.sweep.communicate(timeout=60)[1].splitlines()
    assert cluster.sweep.returncode == 2
    assert line.startswith("error: the sweep stopped after 50 runs")
    assert "scheduler" in line and doubles(tmp_path) == list(range(0, 100, 2))
