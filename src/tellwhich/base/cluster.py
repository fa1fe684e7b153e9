"""Dask workers: a private cluster on loopback, or one that is already running."""

import contextlib
import logging
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from typing import Any

from tellwhich.base.errors import InputError, require_extra
from tellwhich.base.signals import unwinding_on_sigterm
from tellwhich.base.threads import thread_count

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self.size = max(1, len(client.nthreads()))

    def put(self, value: Any) -> Any:
        # In a list, since Dask would deal out the items of a value that is itself a list or a tuple.
        return self.client.scatter([value], hash=False, direct=False)[0]

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, pure=False)

    share, compute = put, submit  # Whatever a worker uses or makes has to travel.

    def map(self, function: Callable[..., Any], handles: Sequence[Any], *shared: Any) -> list[Any]:
        return [self.submit(function, handle, *shared) for handle in handles]


@contextlib.contextmanager
def _script_left_out() -> Iterator[None]:
    """Keep new workers from running the caller's script again, so that it needs no `__main__` guard.

    They need nothing from it, since Dask sends a script's functions by value. `multiprocessing.spawn` runs the main
    module in each new process unless that module's spec is named `__main__`.
    """
    script = sys.modules["__main__"]
    spec = getattr(script, "__spec__", None)
    script.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        script.__spec__ = spec


@contextlib.contextmanager
def _local_cluster(workers: int) -> Iterator[Any]:
    import dask
    from distributed import LocalCluster

    threads_each = max(1, thread_count() // workers)
    with (
        unwinding_on_sigterm(),
        _script_left_out(),
        tempfile.TemporaryDirectory(prefix="tellwhich-") as folder,
        dask.config.set({"temporary-directory": folder}),  # The scheduler's and the workers'.
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            # A scheduler runs whatever it is sent, so even on loopback it takes one-off TLS credentials.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            memory_limit=0,  # With no limit, a worker never spills texts into its folder.
            silence_logs=logging.CRITICAL,
            env={"TELLWHICH_THREADS": str(threads_each), "ORT_DISABLE_TELEMETRY": "1"},
        ) as local,
    ):
        yield local


@contextlib.contextmanager
def connect(workers: int | None, scheduler: str | None) -> Iterator[Cluster]:
    both_or_neither = bool(workers) == bool(scheduler)
    if both_or_neither or (workers is not None and workers < 0):
        raise InputError(
            "Give either a number of workers, from 1 up, or a scheduler's address.", "Leave out the other."
        )
    require_extra("dask", "distributed", "cryptography")
    import dask
    from distributed import Client

    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        address = stack.enter_context(_local_cluster(workers)) if workers else scheduler
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(workers or 1, timeout=WORKER_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answered at {scheduler} ({error}).",
                "Start them with `dask scheduler` and `dask worker ADDRESS`, and give the address that is printed.",
            ) from error
        yield Cluster(client)
