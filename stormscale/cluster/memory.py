"""Keeping glibc from holding freed arrays in a heap for each of Zarr's and Dask's many threads."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8

# For processes that are yet to start.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


def use_one_heap() -> None:
    """For this process, before it starts threads."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
