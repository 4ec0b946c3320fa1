"""Where the networks run, and at what precision."""

import ctypes
import logging
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor

from orgatk import launch
from orgatk.errors import OrgatkError

log = logging.getLogger(__name__)
Network = TypeVar("Network", bound=torch.nn.Module)

GPU_CHUNK_FACTOR = 32
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@cache
def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cuda" and not _has_kernels(launch.local_rank()):
            log.warning("This PyTorch was not built for this GPU. Install one that is, to use it.")
            return choose_device("cpu")
        if name == "cpu" and Path("/proc/driver/nvidia/gpus").exists():
            log.warning("PyTorch cannot use this machine's GPU. Check its driver and CUDA version.")
    if name == "cuda":
        name = f"cuda:{launch.local_rank()}"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise OrgatkError(f"PyTorch finds no GPU for --device {name}. Use --device cpu.")
    if device.type == "cuda" and not _has_kernels(device.index or 0):
        raise OrgatkError(
            f"This PyTorch was not built for the GPU {name}. Install one that is, or use "
            "--device cpu."
        )
    _keep_freed_memory()
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
    log.info("Running on %s in %s", hardware, "bf16" if has_bf16(device) else "fp32")
    return device


def on_device(network: Network, device: torch.device | str) -> Network:
    return network.to(device).to(memory_format=torch.channels_last)


@cache
def has_bf16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def fastest_precision(device: torch.device) -> AbstractContextManager[object]:
    # A CUDA graph must record the casts of the weights, which the cache would hide from it.
    cached = device.type == "cpu"
    return torch.autocast(device.type, torch.bfloat16, has_bf16(device), cache_enabled=cached)


def in_few_shapes(
    layers: Callable[..., Sequence[Tensor]], rows: Sequence[Tensor], most: int
) -> list[Tensor]:
    """`layers(*rows)` for inference, in chunks of at most `most` rows on a CPU.

    Kernels are compiled, and kept, for each number of rows. So the last chunk is filled up to one
    of eight sizes with repeats.
    """
    count, most = len(rows[0]), most * (1 if rows[0].is_cpu else GPU_CHUNK_FACTOR)
    order = torch.arange(count + -count % (most // 8), device=rows[0].device).clamp(max=count - 1)
    chunks = [layers(*(part[chunk] for part in rows)) for chunk in order.split(most)]
    return [torch.cat(parts)[:count] for parts in zip(*chunks, strict=True)]


@cache
def constant(numbers: tuple[object, ...], device: torch.device, dtype: torch.dtype) -> Tensor:
    """Sent to the device once and kept there, since a CUDA graph cannot record the sending."""
    with torch.inference_mode(False):  # Training may come to share it.
        return torch.tensor(numbers, dtype=dtype, device=device)


@contextmanager
def thread_pool(count: int, threads_each: int) -> Iterator[Executor]:
    """Python threads, in each of which torch uses just so many of its own."""

    def start() -> None:
        torch.get_num_threads()  # A thread's first use of torch would otherwise undo what follows.
        torch.set_num_threads(threads_each)

    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(count, "orgatk", start) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


def working_type(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if torch.is_autocast_enabled(device.type) else torch.float32


def full_precision(like: torch.Tensor) -> AbstractContextManager[object]:
    return torch.autocast(like.device.type, enabled=False)


def _has_kernels(index: int) -> bool:
    """A binary kernel runs on later GPUs of its own generation, and PTX on any later one."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built or index >= torch.cuda.device_count():
        return True
    own = torch.cuda.get_device_capability(index)
    return any(
        (int(major), int(minor)) <= own and (kind == "compute" or int(major) == own[0])
        for kind, major, minor in built
    )


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and then faults its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)
