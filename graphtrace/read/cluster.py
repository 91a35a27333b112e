"""A Dask cluster as an executor that notices when the cluster is gone."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from graphtrace.model import TraceError

# For a scheduler to answer, and for a worker that died to be replaced.
_WAIT_S = 10
_CLOSE_S = 2

Result = TypeVar("Result")


class Cluster(Executor):
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        # Not pure: a file can have grown since the cluster last read it.
        self._executor: Executor = client.get_executor(pure=False)
        self._without_workers_since: float | None = None

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._executor.submit(function, *args, **kwargs)

    def check(self) -> None:
        """Raises TraceError if there is no use in waiting. Dask itself would wait for new workers for ever."""
        now = time.monotonic()
        if self.count_workers():
            self._without_workers_since = None
        elif self._without_workers_since is None:
            self._without_workers_since = now
        elif now - self._without_workers_since >= _WAIT_S:
            raise TraceError(
                f"the Dask cluster at {self._address} has lost all its workers, perhaps for lack of memory;"
                " start new ones and try again, or drop --dask"
            )

    def count_workers(self) -> int:
        """Raises TraceError if the scheduler is gone."""
        if self._client.status == "running":
            with suppress(Exception):  # Dask has an error for each stage of losing a connection
                return len(self._client.nthreads(callback_timeout=3 * _WAIT_S))
        raise _scheduler_lost(self._address)


def _scheduler_lost(address: str) -> TraceError:
    return TraceError(f"the Dask scheduler at {address} stopped answering; restart it and try again, or drop --dask")


@contextmanager
def dask_executor(address: str) -> Iterator[Cluster]:
    client = _connect(address)
    cluster = Cluster(client, address)
    try:
        deadline = time.monotonic() + 6 * _WAIT_S
        while not cluster.count_workers():
            if time.monotonic() > deadline:
                raise TraceError(f"the Dask scheduler at {address} has no workers; start some, or drop --dask")
            time.sleep(0.2)
        yield cluster
    except TraceError:
        raise
    except CancelledError:
        cluster.count_workers()
        raise TraceError(f"the Dask cluster at {address} cancelled the work; try again, or drop --dask") from None
    except Exception as error:  # whatever a worker or the connection to it raised
        cluster.count_workers()
        fix = "its workers need this version of graphtrace and enough memory, and must see the files"
        raise TraceError(f"the Dask cluster at {address} failed ({error!r}); {fix}") from None
    finally:
        with suppress(Exception):
            client.close(timeout=_CLOSE_S)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise TraceError("--dask needs the package 'distributed'; install graphtrace with the extra [dask]") from None
    # Dask would print tracebacks beside our one line.
    for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TraceError(
            f"no Dask scheduler answers at {address} ({error}); check the address, or drop --dask"
        ) from None
