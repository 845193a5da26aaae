"""Running a job on Ray Data, with one set of engines in each worker."""

import logging
import math
import os
import pickle
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from ppe_sdk.batching import batched
from ppe_sdk.bundle.interface import BundleHandle
from ppe_sdk.errors import BackendError, BundleError, InputError, PPEError
from ppe_sdk.jobs.job import Description, Job, Outcome, Task

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
import ray

# The driver holds this many batches at a time.
WAVE = 4096
# A worker is sent at least this many items at once.
LEAST_ITEMS = 4
CORES_A_WORKER = 4


class RayExecutor:
    """By default there is a worker for each GPU, or else for every four cores.

    A program that has connected to Ray itself keeps its connection.
    """

    def __init__(self, job: Job, address: str, workers: int | None) -> None:
        if address == "local":  # Ray would start a cluster with its own defaults, which are open to the network.
            raise InputError("--ray takes the address of a running cluster, or auto")
        self._job, self._asked_workers, self._owns_connection = job, workers, not ray.is_initialized()
        self._identity: dict[str, Any] = {}
        try:
            if self._owns_connection:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise BackendError(f"cannot reach Ray at {address}: {error}") from error

    def describe(self) -> Description:
        """Asks a worker, since its hardware decides the precision."""
        with _as_backend_error():
            _, resources = self._sizing()
            task = ray.remote(max_calls=1, **resources)(_describe).remote(self._job, resources["num_cpus"])
            description = _unwrapped(ray.get(task))
        self._identity = description.identity
        return description

    def run(self, tasks: Iterable[Task]) -> Generator[list[Outcome], None, None]:
        with _as_backend_error():
            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            context = ray.data.DataContext.get_current()
            context.enable_progress_bars = context.print_on_execution_start = False
            workers, resources = self._sizing()
            for wave in batched(batched(tasks, max(self._job.batch, LEAST_ITEMS)), WAVE):
                rows = [{"tasks": pickle.dumps(batch)} for batch in wave]
                results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                    _Worker,
                    fn_constructor_args=(self._job, self._identity, resources["num_cpus"]),
                    compute=ray.data.ActorPoolStrategy(size=min(workers, len(rows)), max_tasks_in_flight_per_actor=2),
                    **resources,
                )
                for block in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                    yield from (_unwrapped(pickle.loads(result)) for result in block["result"].to_pylist())

    def close(self) -> None:
        if self._owns_connection:
            ray.shutdown()

    def _sizing(self) -> tuple[int, dict[str, Any]]:
        return size_workers([node["Resources"] for node in ray.nodes() if node["Alive"]], self._asked_workers)


def size_workers(nodes: Sequence[Mapping[str, float]], asked: int | None) -> tuple[int, dict[str, Any]]:
    """How many workers there are, and what each reserves. Where there are GPUs, only their nodes count."""
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes if node.get("CPU")]
    sizes = [size for size in sizes if size[1]] or sizes
    cpus, gpus = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    workers = asked or gpus or max(cpus // CORES_A_WORKER, 1)
    sharing = math.ceil(workers / gpus) if gpus else 0
    for cores in range(cpus // workers, 0, -1):
        # A worker cannot span two nodes.
        if sum(min(own // cores, sharing * cards if gpus else own) for own, cards in sizes) >= workers:
            return workers, {"num_cpus": cores, "num_gpus": 1 / sharing if gpus else 0}
    raise BackendError(f"the cluster has {cpus} cores{' beside its GPUs' * bool(gpus)}, too few for {workers} workers")


def _describe(job: Job, cores: int) -> Description | PPEError:
    os.environ["PPE_THREADS"] = str(cores)
    try:
        with closing(job.open()) as engines:
            return job.describe(engines)
    except PPEError as error:
        return error


class _Worker:
    def __init__(self, job: Job, identity: dict[str, Any], cores: int) -> None:
        os.environ["PPE_THREADS"] = str(cores)
        self._job, self._identity = job, identity
        self._engines: BundleHandle | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        result: list[Outcome] | PPEError
        try:
            self._engines = self._engines or self._open()
            batches = batched(pickle.loads(row["tasks"]), self._job.batch)
            result = [outcome for batch in batches for outcome in self._job.process(self._engines, batch)]
        except PPEError as error:
            result = error
        return {"result": pickle.dumps(result)}

    def _open(self) -> BundleHandle:
        engines = self._job.open()
        own = self._job.describe(engines).identity
        if differing := [name for name in own if own[name] != self._identity.get(name)]:
            raise BundleError(
                f"the workers would give different results ({', '.join(differing)}): "
                "give every node the same bundle, and a --precision that all of them have"
            )
        return engines


def _unwrapped[T](result: T | PPEError) -> T:
    """An error that ends the job travels as a value, so that it keeps its type and its one line."""
    if isinstance(result, PPEError):
        raise result
    return result


@contextmanager
def _as_backend_error() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        raise BackendError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
