#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""A counter that processes share under a gosync mutex, through ctypes.

gosync_mutex_lock() would go on waiting after Ctrl-C. A select of one case is the
same wait, but returns to Python, which can then raise KeyboardInterrupt.
"""

import asyncio
import contextlib
import ctypes
import errno
import mmap
import os
import signal
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

lib = ctypes.CDLL("libgosync.so.0")
lib.gosync_strerror.restype = ctypes.c_char_p

GOSYNC_CASE_LOCK = 1


class Case(ctypes.Structure):
    _fields_ = [("op", ctypes.c_uint), ("object", ctypes.c_void_p), ("fd", ctypes.c_int),
                ("flags", ctypes.c_uint), ("reserved", ctypes.c_void_p * 3)]


class Shared(ctypes.Structure):
    """A mutex is 8 bytes, aligned to 8, and all zero when new."""

    _fields_ = [("lock", ctypes.c_uint64), ("count", ctypes.c_uint64)]


shared = Shared.from_buffer(mmap.mmap(-1, ctypes.sizeof(Shared)))
mutex = ctypes.c_void_p(ctypes.addressof(shared) + Shared.lock.offset)
lock_case = ctypes.byref(Case(GOSYNC_CASE_LOCK, mutex))


def check(error: int) -> bool:
    """Tell whether a holder has died, or raise the error: ETIMEDOUT is a TimeoutError."""
    if error not in (0, errno.EOWNERDEAD):
        raise OSError(error, lib.gosync_strerror(error).decode())
    return error == errno.EOWNERDEAD


def sigset(signals: Iterable[int]) -> ctypes.Array:
    result = (ctypes.c_uint64 * 16)()
    for number in signals:
        ctypes.CDLL(None).sigaddset(result, number)
    return result


@contextlib.contextmanager
def locked(timeout: float = 1e9) -> Iterator[bool]:
    """Hold the mutex, and tell whether a holder has died."""
    deadline = (ctypes.c_long * 2)(*divmod(time.monotonic_ns() + int(timeout * 1e9), 10**9))
    chosen = ctypes.c_int(-1)
    error = errno.EINTR
    # Ctrl-C gets in only while the select sleeps, or once the unlock is certain.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        while error == errno.EINTR:
            error = lib.gosync_pselect_until(lock_case, 1, ctypes.byref(chosen), sigset(mask),
                                             deadline)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield check(error)
    finally:
        if error in (0, errno.EOWNERDEAD):
            lib.gosync_mutex_unlock(mutex)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextlib.asynccontextmanager
async def async_locked() -> AsyncIterator[bool]:
    """The same for asyncio. Only a try takes the mutex, so a cancelled wait has nothing."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    poll, chosen = ctypes.c_void_p(), ctypes.c_int()
    check(lib.gosync_poll_open(lock_case, 1, ctypes.byref(poll)))
    loop.add_reader(lib.gosync_poll_fd(poll), readable.set)
    try:
        while (error := lib.gosync_poll_try(poll, ctypes.byref(chosen))) == errno.EBUSY:
            readable.clear()
            await readable.wait()
    finally:
        loop.remove_reader(lib.gosync_poll_fd(poll))
        lib.gosync_poll_close(poll)
    died = check(error)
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


def start(work: Callable[[], None]) -> int:
    pid = os.fork()
    if pid == 0:
        work()
        os._exit(0)
    return pid


def run(processes: int, work: Callable[[], None]) -> None:
    for pid in [start(work) for _ in range(processes)]:
        os.waitpid(pid, 0)


def press_ctrl_c() -> None:
    time.sleep(0.1)
    os.kill(os.getppid(), signal.SIGINT)


def give_up() -> None:
    try:
        with locked(timeout=0.01):
            pass
    except TimeoutError:
        print("held elsewhere: TimeoutError,", end=" ")
    try:
        start(press_ctrl_c)
        with locked():
            pass
    except KeyboardInterrupt:
        print("then KeyboardInterrupt", flush=True)


async def wait_in_a_loop() -> None:
    try:
        async with asyncio.timeout(0.01), async_locked():
            pass
    except TimeoutError:
        print("asyncio: TimeoutError,", end=" ")
    # The mutex is not recursive, so this task waits for its own process as for any other.
    asyncio.get_running_loop().call_later(0.01, lib.gosync_mutex_unlock, mutex)
    async with async_locked():
        print("then the lock")


def main() -> None:
    if error := lib.gosync_init(mutex):
        raise SystemExit(lib.gosync_strerror(error).decode())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run(3, count)
    run(1, die_inside)
    with locked() as died:
        print(f"count {shared.count},", "a holder died" if died else "no holder died", flush=True)
        lib.gosync_mutex_consistent(mutex)
        run(1, give_up)
    check(lib.gosync_mutex_trylock(mutex))
    asyncio.run(wait_in_a_loop())


if __name__ == "__main__":
    main()
