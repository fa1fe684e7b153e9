"""Choosing where PyTorch runs, and what to say when that fails."""

import contextlib
from collections.abc import Iterator

import torch

from tellwhich.base.errors import InputError

# Only CUDA has an exception of its own for this. Apple's GPU and the CPU raise a RuntimeError with one of these.
_MEMORY_PHRASES = ("out of memory", "invalid buffer size", "can't allocate memory", "not enough memory", "alloc_failed")


def device_named(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(kind for kind in present if present[kind]))
    if not present[name]:
        raise InputError(f"PyTorch finds no {name} device.", "Leave the device setting out, or set it to cpu.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the hardware has it. There it is several times as fast; emulated, a hundred times slower."""
    if device.type == "cpu":
        return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@contextlib.contextmanager
def device_failures(name: str) -> Iterator[None]:
    """Turn a lack of memory, or any failure of a GPU, into an `InputError`, which costs a contest one candidate."""
    on_gpu = device_named(name).type != "cpu"
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        message = str(error).partition("\n")[0].removesuffix(".")
        speaks_of_memory = any(phrase in message.lower() for phrase in _MEMORY_PHRASES)
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or speaks_of_memory:
            cause = "it ran out of memory"
        elif on_gpu or isinstance(error, torch.AcceleratorError):
            cause = message
        else:
            raise
        raise InputError(
            f"PyTorch failed: {cause}.", "Lower batch_size or max_tokens or, on a GPU, set device to cpu."
        ) from error
