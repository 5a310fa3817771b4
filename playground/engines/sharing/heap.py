"""Keeps the process's memory close to what it uses. Only glibc, the C library of most Linux systems, needs this."""

import ctypes
import sys
import threading
import time

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_ARENA_MAX = -8  # from malloc.h
_TRIM_SECONDS = 5


def trim_heap() -> None:
    """glibc keeps freed memory unless it is asked to give it back."""
    getattr(_libc, "malloc_trim", int)(0)


def keep_heap_small() -> None:
    """For a server, before it starts threads. They would get many heaps, and memory freed in one serves no other."""

    def trim_for_ever() -> None:
        while True:
            time.sleep(_TRIM_SECONDS)
            trim_heap()

    if _libc and hasattr(_libc, "malloc_trim"):
        _libc.mallopt(_M_ARENA_MAX, 1)
        threading.Thread(target=trim_for_ever, name="trim-heap", daemon=True).start()
