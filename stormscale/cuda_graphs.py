"""Our networks are so small that a GPU would wait for Python. So a step is recorded once, and replayed."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# Before a recording, libraries and optimisers must have set themselves up.
PLAIN_CALLS = 2


def replayed[T](step: Callable[..., T], device: torch.device | str) -> Callable[..., T]:
    """`step`, which on a GPU becomes a CUDA graph.

    Its arguments are tensors whose shapes never change, and may be on the processor. All else that it changes
    must change in place. Each call overwrites the tensors that the one before returned.
    """
    return _Graph(step, device) if torch.device(device).type == "cuda" else step


def is_recording(tensor: Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


class _Graph[T]:
    def __init__(self, step: Callable[..., T], device: torch.device | str) -> None:
        self.step, self.device, self.calls = step, device, 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, *arguments: Tensor) -> T:
        if not self.calls:
            self.arguments = [torch.empty_like(one, device=self.device) for one in arguments]
        for kept, given in zip(self.arguments, arguments, strict=True):
            kept.copy_(given, non_blocking=True)
        self.calls += 1
        if self.calls <= PLAIN_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.value = self.step(*self.arguments)
            torch.cuda.current_stream().wait_stream(self.stream)
            return self.value
        if self.calls == PLAIN_CALLS + 1:
            with _without_collection(), torch.cuda.graph(self.graph, stream=self.stream):
                self.value = self.step(*self.arguments)
        self.graph.replay()
        return self.value


@contextmanager
def _without_collection() -> Iterator[None]:
    """A recording fails if an earlier graph is freed meanwhile."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
