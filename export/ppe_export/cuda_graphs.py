"""Running a module as CUDA graphs, in pieces, so that one is copied while another is computed.

On the CPU there are no streams or graphs, and the same pieces run one after another.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.bundle.manifest import GraphInfo
from ppe_sdk.runtimes.capture_lock import CAPTURE_LOCK
from ppe_sdk.runtimes.interface import Arrays

# Texts are padded to a multiple of this, and pieces to a power of two, so that few shapes are ever recorded.
TOKEN_STEP = 16
# A piece's inputs and outputs come to at most this many bytes, unless it is one row.
PIECE_BYTES = 20 << 20
# So many pieces are under way at once: one on its way in, one being computed, and one on its way out.
IN_FLIGHT = 3
# A call may bring so many full batches. The more it brings, the less its first and last copies count.
BATCHES_A_CALL = 8
WARM_UP_RUNS = 2

Forward = Callable[..., Tensor | tuple[Tensor, ...]]


@dataclass(frozen=True)
class _Streams:
    """An engine's own. cuBLAS keeps a workspace for each stream, which graphs of two engines must not share."""

    upload: torch.cuda.Stream
    work: torch.cuda.Stream
    download: torch.cuda.Stream
    pool: tuple[int, int]


class _Slot:
    """The buffers and the recorded graph for one piece."""

    def __init__(self, compute: Callable[..., list[Tensor]], inputs: list[Tensor], streams: _Streams | None) -> None:
        self._compute, self._inputs, self._streams = compute, inputs, streams
        if streams is None:
            self.sent, self.received = inputs, compute(inputs)
            return
        self._graph, self._arrived = torch.cuda.CUDAGraph(), torch.cuda.Event()
        for _ in range(WARM_UP_RUNS):
            self._outputs = [torch.empty_like(result) for result in compute(inputs)]
        # `torch.cuda.graph` would wait for the whole device, and empty the allocator's cache.
        self._graph.capture_begin(streams.pool, capture_error_mode="thread_local")  # type: ignore[arg-type]
        try:
            for kept, result in zip(self._outputs, compute(inputs), strict=True):
                kept.copy_(result)  # Out of the shared pool, which the next graph's replay overwrites.
        finally:
            self._graph.capture_end()
        streams.work.synchronize()
        self.sent, self.received = (
            [torch.empty(one.shape, dtype=one.dtype, pin_memory=True) for one in tensors]
            for tensors in (inputs, self._outputs)
        )

    def launch(self) -> None:
        """Starts on what `sent` holds. The current stream must be the one for work."""
        if (streams := self._streams) is None:
            self.received = self._compute(self._inputs)
            return
        _copy(self._inputs, self.sent, streams.upload)
        streams.work.wait_stream(streams.upload)
        self._graph.replay()
        streams.download.wait_stream(streams.work)
        _copy(self.received, self._outputs, streams.download)
        self._arrived.record(streams.download)

    def wait(self) -> None:
        if self._streams is not None:
            self._arrived.synchronize()


def _copy(targets: Sequence[Tensor], sources: Sequence[Tensor], stream: torch.cuda.Stream) -> None:
    with torch.cuda.stream(stream):
        for target, source in zip(targets, sources, strict=True):
            target.copy_(source, non_blocking=True)


class PipelinedRunner:
    """`names` are the inputs in the order of the module's arguments. The `probes` give the shapes of the outputs."""

    def __init__(
        self, forward: Forward, names: list[str], info: GraphInfo, probes: Arrays, device: torch.device
    ) -> None:
        self.max_batch = BATCHES_A_CALL * info.max_batch
        row_bytes = sum(probes[name][0].nbytes for name in (*info.inputs, *info.outputs))
        self.piece_rows = min(1 << max((PIECE_BYTES // row_bytes).bit_length() - 1, 0), info.max_batch)
        self._info, self._device = info, device
        self._batched = [name for name in names if name in info.inputs]
        self._output_rows = {name: probes[name][0] for name in info.outputs}
        self._slots: dict[tuple, _Slot] = {}
        self._streams = None
        self._shared = shared = {
            name: torch.tensor(probes[name], device=device) for name in names if name in info.shared
        }
        if device.type == "cuda":
            upload, work, download = (torch.cuda.Stream(device) for _ in range(3))
            work.wait_stream(torch.cuda.current_stream(device))  # The weights were put there.
            self._streams = _Streams(upload, work, download, torch.cuda.graph_pool_handle())

        def compute(inputs: list[Tensor]) -> list[Tensor]:
            results = forward(*inputs, *shared.values())
            return [result.contiguous() for result in ([results] if isinstance(results, Tensor) else results)]

        self._compute = compute

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        count = len(inputs[self._batched[0]])
        outputs = {name: np.empty((count, *row.shape), row.dtype) for name, row in self._output_rows.items()}
        under_way: deque[tuple[_Slot, int]] = deque()

        def collect() -> None:
            slot, start = under_way[0]
            slot.wait()
            for values, received in zip(outputs.values(), slot.received, strict=True):
                rows = torch.from_numpy(values[start : start + self.piece_rows])
                rows.copy_(received[: len(rows)])  # torch copies on several cores, and NumPy on one.
            under_way.popleft()

        with torch.no_grad(), torch.cuda.stream(self._streams.work if self._streams else None):
            try:
                for name, resident in self._shared.items():
                    resident.copy_(_tensor(inputs[name]), non_blocking=True)
                for number, start in enumerate(range(0, count, self.piece_rows)):
                    if len(under_way) == IN_FLIGHT:
                        collect()
                    piece = [
                        self._padded(name, inputs[name][start : start + self.piece_rows]) for name in self._batched
                    ]
                    slot = self._slot(number % IN_FLIGHT, piece)
                    for host, values in zip(slot.sent, piece, strict=True):
                        host[: len(values)] = values  # The rest still hold earlier rows.
                    slot.launch()
                    under_way.append((slot, start))
                while under_way:
                    collect()
            finally:
                for slot, _ in under_way:  # Or the next call would write into buffers still in use.
                    slot.wait()
        return outputs

    def close(self) -> None:
        with CAPTURE_LOCK:
            self._slots.clear()
            self.__dict__.pop("_compute", None)

    def _slot(self, turn: int, piece: list[Tensor]) -> _Slot:
        rows = min(1 << (len(piece[0]) - 1).bit_length(), self.piece_rows)
        key = (turn, rows, *(values.shape[1:] for values in piece))
        if key not in self._slots:
            with CAPTURE_LOCK:
                inputs = [values[torch.arange(rows) % len(values)].to(self._device) for values in piece]
                for name, tensor in zip(self._batched, inputs, strict=True):
                    for axis in [0] * (rows > 1) + [1] * self._is_ragged(name):
                        torch._dynamo.maybe_mark_dynamic(tensor, axis)
                self._slots[key] = _Slot(self._compute, inputs, self._streams)
        return self._slots[key]

    def _is_ragged(self, name: str) -> bool:
        """Whether its rows come in so many lengths that they are padded, as tokens are."""
        least, _, greatest = self._info.inputs[name]
        return greatest[0] - least[0] > TOKEN_STEP

    def _padded(self, name: str, values: np.ndarray) -> Tensor:
        if self._is_ragged(name):
            length, longest = values.shape[1], self._info.inputs[name][2][0]
            values = np.pad(values, ((0, 0), (0, min(-length % TOKEN_STEP, longest - length))))
        return _tensor(values)


def _tensor(values: np.ndarray) -> Tensor:
    """torch warns of an array that may not be written to."""
    return torch.from_numpy(np.require(values, requirements="W"))
