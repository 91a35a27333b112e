"""A Dask cluster as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from graphtrace.model import TraceError

_WAIT_S = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise TraceError("--dask needs the package 'distributed'; install graphtrace with the extra [dask]") from None
    # Dask would print tracebacks beside our one line.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TraceError(
            f"no Dask scheduler answers at {address} ({error}); check the address, or drop --dask"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _WAIT_S)
        except TimeoutError:
            raise TraceError(f"the Dask scheduler at {address} has no workers; start some, or drop --dask") from None
        try:
            # Not pure: a file can have grown since the cluster last read it.
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, distributed.CancelledError, ImportError, OSError) as error:
            fix = "its workers need this version of graphtrace and must see the files"
            raise TraceError(f"the Dask cluster at {address} failed ({error!r}); {fix}") from None
