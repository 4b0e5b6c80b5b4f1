#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""A counter that processes share under a gosync mutex, through ctypes."""

import contextlib
import ctypes
import errno
import mmap
import os
from collections.abc import Callable, Iterator

lib = ctypes.CDLL("libgosync.so.0")
lib.gosync_strerror.restype = ctypes.c_char_p


class Shared(ctypes.Structure):
    """A mutex is 8 bytes, aligned to 8, and all zero when new."""

    _fields_ = [("lock", ctypes.c_uint64), ("count", ctypes.c_uint64)]


shared = Shared.from_buffer(mmap.mmap(-1, ctypes.sizeof(Shared)))
mutex = ctypes.byref(shared, Shared.lock.offset)


@contextlib.contextmanager
def locked() -> Iterator[bool]:
    """Hold the mutex, and tell whether a holder has died."""
    died = lib.gosync_mutex_lock(mutex) == errno.EOWNERDEAD
    try:
        yield died
    finally:
        lib.gosync_mutex_unlock(mutex)


def count() -> None:
    for _ in range(500):
        with locked():
            seen = shared.count
            os.sched_yield()
            shared.count = seen + 1


def die_inside() -> None:
    with locked():
        os._exit(1)


def run(processes: int, work: Callable[[], None]) -> None:
    for _ in range(processes):
        if os.fork() == 0:
            work()
            os._exit(0)
    for _ in range(processes):
        os.wait()


def main() -> None:
    if error := lib.gosync_init(mutex):
        raise SystemExit(lib.gosync_strerror(error).decode())
    run(3, count)
    run(1, die_inside)
    with locked() as died:
        print(f"count {shared.count},", "a holder died" if died else "no holder died")
        lib.gosync_mutex_consistent(mutex)


if __name__ == "__main__":
    main()
