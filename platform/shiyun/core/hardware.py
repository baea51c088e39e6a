"""What this machine computes fastest with."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def training_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the chip has instructions for it. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        chip = torch.cpu.get_capabilities()
        native = bool(chip.get("avx512_bf16") or chip.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def trains_in_bf16(precision: str, device: torch.device) -> bool:
    return precision == "auto" and training_dtype(device) == torch.bfloat16


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the kernel, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 30)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
