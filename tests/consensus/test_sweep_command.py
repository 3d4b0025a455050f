"""``consensus sweep``, alone and on a real Dask cluster."""

import signal
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import consensus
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


def test_a_dask_cluster_that_loses_a_worker_loses_no_row(tmp_path):
    need("Dask", find_spec("distributed"))
    plan, port = tmp_path / "s.toml", free_port()
    plan.write_text(
        "repeats = 600\n[grid]\nsize = [5, 200]\nrule = 'mixed'\ndrop = 0.1"
    )
    address, out = f"tcp://127.0.0.1:{port}", tmp_path / "dask.csv"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with ExitStack() as stack:

        def start(*line):
            quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
            return stack.enter_context(running(sys.executable, "-m", *line, **quiet))

        start("dask", "scheduler", *local, "--port", port)
        worker = ["dask", "worker", address, *local, "--no-nanny", "--nthreads", 1]
        doomed = start(*worker)
        eventually(lambda: is_listening(port))
        sweeping = start(
            "consensus", "sweep", plan, "--out", out, "--scheduler", address
        )
        eventually(lambda: out.exists() and out.stat().st_size > 999, 60)
        start(*worker)
        assert sweeping.poll() is None
        doomed.send_signal(signal.SIGKILL)
        assert sweeping.wait(120) == 0
    consensus.sweep(plan, tmp_path / "local.csv", jobs=1)
    assert rows(out) == rows(tmp_path / "local.csv")
