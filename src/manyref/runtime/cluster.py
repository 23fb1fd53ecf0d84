"""Running jobs as Ray tasks. A worker process keeps its model loaded from one task to the next."""

import importlib
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

from manyref.runtime.errors import InputError, require_extra

_RETRIES = 5  # further attempts at a job whose worker died
_CPUS_PER_MODEL = 4


class _Patch(NamedTuple):
    """A name under `ray._private` that manyref replaces.

    `user` is the function of Ray's that looks the name up, and `prevents` says what the replacement
    keeps Ray from doing.
    """

    target: str
    user: str
    prevents: str


_PRINTING = _Patch("worker.print_to_stdstream", "worker.connect", "printing among the results")
_LOCAL_ONLY = (
    _Patch(
        "node.Node.start_api_server",
        "node.Node.start_head_processes",
        "contacting a cloud's metadata address",
    ),
    _Patch(
        "ray_constants.ENABLE_RAY_CLUSTER",
        "services.get_node_ip_address",
        "listening beyond this machine",
    ),
)


class Workers:
    """A cluster's workers: one per GPU for jobs that run a model, or else one per few cores."""

    def __init__(self, address: str, heavy: bool, device: str = "auto") -> None:
        self._ray = ray = _connect(address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cpus, gpus = (int(sum(node.get(kind, 0) for node in nodes)) for kind in ("CPU", "GPU"))
        on_gpu = heavy and gpus > 0 and device != "cpu"
        largest = int(max(node.get("CPU", 0) for node in nodes))
        each = max(1, min(_CPUS_PER_MODEL, cpus // 2, largest)) if heavy and not on_gpu else 1
        self.count = max(1, gpus if on_gpu else cpus // each)
        # By default Ray ends a GPU worker after each task, and the model would load again.
        self._task = ray.remote(
            num_cpus=each, num_gpus=int(on_gpu), max_retries=_RETRIES, max_calls=0
        )(_run)

    def submit(self, job: Callable[[], Any]) -> Any:
        """Start a job, and return a handle to give to `result`."""
        return self._task.remote(job)

    def result(self, pending: Any) -> Any:
        """Wait for a job, and return its result. An error in the job is raised here unchanged."""
        try:
            return self._ray.get(pending)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self._ray.exceptions.RayError as error:
            raise OSError(f"the Ray cluster failed: {str(error).splitlines()[0]}") from error


def _run(job: Callable[[], Any]) -> Any:
    return job()


def _connect(address: str) -> Any:
    """Join a cluster, or start one that listens only on loopback and sends no statistics."""
    require_extra("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: listen on loopback
    import ray

    if ray.is_initialized():
        return ray
    _check_patches([_PRINTING, *(_LOCAL_ONLY if address == "local" else ())], ray.__version__)
    _keep_off_standard_output()
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address != "local":
        try:
            ray.init(address, **quiet)
        except (ConnectionError, ValueError) as error:
            raise InputError(
                f"cannot join Ray at {address} ({error}). Check it, or use --ray local."
            ) from None
        return ray
    from ray._private import node, ray_constants

    # Even with the dashboard and usage statistics off, Ray's API server asks the cloud metadata
    # address where it runs, and no setting stops that. Tasks do not need the server. With no TPU
    # declared, nothing asks Google's either.
    with (
        mock.patch.object(node.Node, "start_api_server"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},
            object_store_memory=1 << 28,
            **quiet,
        )
    return ray


def _check_patches(patches: list[_Patch], version: str) -> None:
    """Refuse a Ray in which a name that we replace is gone, or is no longer the one in use."""
    for patch in patches:
        try:
            pkgutil.resolve_name(f"ray._private.{patch.target}")
            user = inspect.unwrap(pkgutil.resolve_name(f"ray._private.{patch.user}"))
            applies = patch.target.rpartition(".")[2] in user.__code__.co_names
        except (ImportError, AttributeError):
            applies = False
        if not applies:
            raise InputError(
                f"Ray {version} was not started, because manyref cannot keep it from {patch.prevents}. "
                'In a clone of manyref, install a version that it can: pip install ".[ray]"'
            )


def _keep_off_standard_output() -> None:
    """Send Ray's messages to standard error. Ray reports a worker's death on standard output."""
    worker: Any = importlib.import_module("ray._private.worker")
    show = worker.print_to_stdstream
    worker.print_to_stdstream = lambda data, *rest, **named: show(
        data | {"is_err": True}, *rest, **named
    )
