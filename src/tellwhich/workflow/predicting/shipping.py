"""A model on every worker of a cluster, for the length of one run."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from tellwhich.base.cluster import Cluster
from tellwhich.data.inputs import Inputs
from tellwhich.model.classifier import AnyModel, load
from tellwhich.workflow.predicting.answers import AnswerOptions, answer

_PREFIX = "tellwhich-model-of-"
_models: dict[str, AnyModel] = {}  # On a worker, by the name of each run's plugin.


@contextmanager
def shipped(cluster: Cluster, contents: bytes, options: AnswerOptions) -> Iterator[Callable[[Inputs], Any]]:
    """Load a model's file on the workers, and yield a function that takes inputs and gives a future of answers.

    Each client has a copy of its own, so that no run can unload what another is using.
    """
    client = cluster.client
    for abandoned in _abandoned_plugins(client):
        with suppress(ValueError):  # Another run has just removed it.
            client.unregister_worker_plugin(abandoned)
    name = _PREFIX + client.id
    client.register_plugin(_model_plugin(name, contents), name)
    try:
        yield lambda inputs: cluster.submit(_answer, name, options, inputs)
    finally:
        if client.status == "running":  # Otherwise the scheduler is gone, which is the error to report.
            client.unregister_worker_plugin(name)


def _abandoned_plugins(client: Any) -> list[str]:
    """Return the names of the models whose clients were killed."""
    # A lambda is sent by value, so the scheduler needs no tellwhich.
    plugins, clients = client.run_on_scheduler(
        lambda dask_scheduler: (list(dask_scheduler.worker_plugins), list(dask_scheduler.clients))
    )
    return [name for name in plugins if name.startswith(_PREFIX) and name.removeprefix(_PREFIX) not in clients]


def _model_plugin(name: str, contents: bytes) -> Any:
    from distributed import WorkerPlugin

    class ModelPlugin(WorkerPlugin):
        """The scheduler gives this to each worker once, including any that join or restart later."""

        def setup(self, worker: Any) -> None:
            # Dask sends this class by value, so it must find the worker's own copy of the module.
            from tellwhich.workflow.predicting import shipping

            shipping._models[name] = load(io.BytesIO(contents))

        def teardown(self, worker: Any) -> None:
            from tellwhich.workflow.predicting import shipping

            shipping._models.pop(name, None)

    return ModelPlugin()


def _answer(name: str, options: AnswerOptions, inputs: Inputs) -> pa.Table:
    return answer(_models[name], inputs, options)
