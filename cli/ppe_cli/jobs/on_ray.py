"""Running a job on Ray Data, with one set of engines in each worker."""

import logging
import os
import pickle
from collections.abc import Iterable, Iterator
from typing import Any

from ppe_cli.jobs.definitions import Job, Outcome, Task
from ppe_sdk import BackendError, BundleError, InputError, PPEError
from ppe_sdk.batching import batched

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
import ray

# The driver holds this many batches at a time.
WAVE = 4096
# A worker is sent at least this many items at once.
LEAST_ITEMS = 4
CORES_A_WORKER = 4


class _Worker:
    def __init__(self, job: Job, bundle_id: str, cores: int) -> None:
        os.environ["PPE_THREADS"] = str(cores)
        self._job, self._bundle_id = job, bundle_id
        self._engines: Any = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        """An error that ends the job travels as a value, so that it keeps its type and its one line."""
        result: list[Outcome] | PPEError
        try:
            if self._engines is None:
                engines = self._job.open()
                if engines.bundle_id != self._bundle_id:
                    raise BundleError("a worker has another bundle at that path than the driver has")
                self._engines = engines
            batches = batched(pickle.loads(row["tasks"]), self._job.batch)
            result = [outcome for batch in batches for outcome in self._job.process(self._engines, batch)]
        except PPEError as error:
            result = error
        return {"result": pickle.dumps(result)}


def run_on_ray(
    job: Job, bundle_id: str, tasks: Iterable[Task], address: str, workers: int | None
) -> Iterator[list[Outcome]]:
    """By default there is a worker for each GPU, or else for every four cores."""
    if address == "local":  # Ray would start a cluster with its own defaults, which are open to the network.
        raise InputError("--ray takes the address of a running cluster, or auto")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise BackendError(f"cannot reach Ray at {address}: {error}") from error
    try:
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        cpus, gpus = (int(ray.cluster_resources().get(kind, 0)) for kind in ("CPU", "GPU"))
        workers = workers or gpus or max(cpus // CORES_A_WORKER, 1)
        if workers > cpus:
            raise BackendError(f"the cluster has {cpus} cores, too few for {workers} workers")
        smallest = min(
            int(node["Resources"]["CPU"]) for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")
        )
        cores = min(cpus // workers, smallest)
        for wave in batched(batched(tasks, max(job.batch, LEAST_ITEMS)), WAVE):
            rows = ray.data.from_items(
                [{"tasks": pickle.dumps(batch)} for batch in wave], override_num_blocks=len(wave)
            )
            results = rows.map(
                _Worker,
                fn_constructor_args=(job, bundle_id, cores),
                compute=ray.data.ActorPoolStrategy(size=min(workers, len(wave)), max_tasks_in_flight_per_actor=2),
                num_cpus=cores,
                num_gpus=1 / -(-workers // gpus) if gpus else 0,
            )
            for block in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                for result in map(pickle.loads, block["result"].to_pylist()):
                    if isinstance(result, PPEError):
                        raise result
                    yield result
    except ray.exceptions.RayError as error:
        raise BackendError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        ray.shutdown()
