"""Running a plan on any executor, with rows in order and none lost or repeated."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from simulation.grid import Plan, Row, run_rows
from simulation.intervals import mean_interval, share_interval

SHARES = ("accuracy", "consensus", "forced", "aborted")
_SEATS_PER_CHUNK = 10_000  # about a tenth of a second's work
_CHUNKS_IN_FLIGHT = 256
_MAX_LOSSES = 5  # of workers in a row, with no chunk done between

_Output = TypeVar("_Output")


def run_plan(
    plan: Plan,
    emit: Callable[[list[Row]], object],
    jobs: int | None,
    executor: Executor | None,
) -> list[dict[str, Any]]:
    """Hand ``emit`` the rows in order, some at a time, and summarise each cell."""
    total = plan.runs()
    step = max(_SEATS_PER_CHUNK // max(5, *plan.axes().get("size", [5])), 1)
    chunks = (range(start, min(start + step, total)) for start in range(0, total, step))
    work = partial(run_rows, plan)
    # Starting processes takes longer than a few chunks do.
    if not executor and (jobs == 1 or jobs is None and total <= 4 * step):
        outputs = (work(chunk) for chunk in chunks)
    else:
        outputs = _in_order(work, chunks, executor, jobs)
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    with closing(outputs):
        for rows, cells in outputs:
            emit(rows)
            for cell, counts in cells.items():
                sums[cell].update(counts)
    return [_summary(plan.parameters(cell), counts) for cell, counts in sums.items()]


def _summary(parameters: dict[str, Any], counts: Counter[str]) -> dict[str, Any]:
    runs = counts["runs"]
    intervals = {name: share_interval(counts[name], runs) for name in SHARES}
    low, high = mean_interval(counts["rounds"], counts["rounds_squared"], runs)
    intervals["rounds"] = max(low, 1), high
    return {"parameters": parameters, "runs": runs} | {
        name: {"mean": counts[name] / runs, "interval": list(interval)}
        for name, interval in intervals.items()
    }


def _local_pool(jobs: int | None) -> Any:
    # Unlike the standard pool, loky's neither forks threads nor reruns the user's script.
    import loky  # pylint: disable=import-outside-toplevel

    return loky.ProcessPoolExecutor(jobs or loky.cpu_count(), timeout=30)


def _in_order(
    work: Callable[[range], _Output],
    chunks: Iterator[range],
    executor: Executor | None,
    jobs: int | None,
) -> Generator[_Output, None, None]:
    """Yield each chunk's output once. If a local worker dies, a new pool takes over."""
    pool: Any = executor or _local_pool(jobs)
    losses = 0
    waiting: deque[range] = deque()
    futures: deque[Future[_Output]] = deque()
    try:
        while True:
            waiting.extend(islice(chunks, _CHUNKS_IN_FLIGHT - len(waiting)))
            if not waiting:
                return
            try:
                for chunk in islice(waiting, len(futures), None):
                    futures.append(pool.submit(work, chunk))
                output = futures[0].result()
            except BrokenExecutor as error:
                if executor or (losses := losses + 1) > _MAX_LOSSES:
                    raise OSError(f"the sweep's workers are gone: {error}") from error
                pool.shutdown(kill_workers=True)
                pool = _local_pool(jobs)
                futures.clear()
                continue
            waiting.popleft()
            futures.popleft()
            losses = 0
            yield output
    finally:
        if executor:
            for future in futures:
                future.cancel()
        else:
            pool.shutdown(kill_workers=bool(futures))
