"""Work on any executor, with outputs in order and none lost or repeated."""

import inspect
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from actors.failures import describe

# What only workers need is loaded only when there are some.
# pylint: disable=import-outside-toplevel

_CHUNKS_IN_FLIGHT = 256
_SECONDS_BETWEEN_CHECKS = 2
_MAX_LOSSES = 5  # of workers in a row, with no chunk done between

_Output = TypeVar("_Output")


def _pack(work: object, code: object) -> bytes:
    """Pickle work with the user's code in it, for workers that cannot import that."""
    import cloudpickle

    from actors.signatures.modules import is_users

    module = inspect.getmodule(getattr(code, "func", code))
    if module and is_users(module, home=""):
        cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(work))
        except (TypeError, pickle.PicklingError):
            pass  # it holds a lock or a connection, which an import makes afresh
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(work))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"the model cannot be sent to workers: {error}; make that inside the "
            "model, or use jobs=1"
        ) from error


def _unpack_and_run(packed: bytes, chunk: range) -> Any:
    return pickle.loads(packed)(chunk)


def _first_output(futures: deque[Future[_Output]], pool: Executor) -> _Output:
    """Wait for the first future, unless the pool turns out to be gone.

    When Dask loses its scheduler, a result that it was fetching never comes. But it
    cancels the other work, and in the end refuses any more.
    """
    while not wait([futures[0]], _SECONDS_BETWEEN_CHECKS).done:
        if any(future.cancelled() for future in futures):
            raise CancelledError
        pool.submit(int).cancel()
    return futures[0].result()


def _explain_loss(chunk: range, error: Exception) -> str:
    cause = describe(error).splitlines()[0]
    if isinstance(error, CancelledError):
        cause = "its work was cancelled, as happens when the scheduler is lost"
    return f"the sweep stopped after {chunk.start:,} runs, whose rows are kept: {cause}"


def _local_pool(jobs: int | None) -> Any:
    # Unlike the standard pool, loky's neither forks threads nor reruns the user's script.
    import loky

    return loky.ProcessPoolExecutor(jobs or loky.cpu_count(), timeout=30)


def in_order(
    work: Callable[[range], _Output],
    code: object,
    chunks: Iterator[range],
    executor: Executor | None,
    jobs: int | None,
) -> Generator[_Output, None, None]:
    """Yield each chunk's output once. If a local worker dies, a new pool takes over.

    ``code`` is the user's function that the work calls, if there is one.
    """
    if not isinstance(executor, ThreadPoolExecutor):
        # Our own workers have this process's import path.
        work = partial(_unpack_and_run, _pack(work, code if executor else None))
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
                output = _first_output(futures, pool)
            except ValueError:
                raise  # a run's own failure
            except Exception as error:  # pylint: disable=broad-exception-caught
                # Each executor has its own ways to fail.
                losses += 1
                is_a_death = isinstance(error, BrokenExecutor) and not executor
                if not is_a_death or losses > _MAX_LOSSES:
                    raise OSError(_explain_loss(waiting[0], error)) from error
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
