"""What makes it safe for ZeroGPU to fork a worker while other visitors' runs are using the server's CPU.

A fork copies all the memory and all the open files, but only one thread. A lock that another thread held stays locked
in the worker for ever, and a connection stays open after the server has closed it.
"""

import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from functools import cache, cached_property, wraps
from pathlib import Path
from typing import Any

from playground.engines.loading.registry import registry
from playground.engines.sharing.cores import never_fork_inside_a_pass
from playground.runs.registry import KINDS

_LOCKS = (type(threading.Lock()), type(threading.RLock()))


@cache
def make_forks_safe() -> None:
    """In the server. A fork will wait for the libraries whose locks a worker cannot renew."""
    import httpx
    from numba.core.compiler_lock import global_compiler_lock

    for kind in KINDS.values():
        _ = kind.job  # An import holds a lock too, so none is left for later.
    _never_fork_while_making(httpx.Client)  # `spaces` makes one for each call, and OpenSSL holds a lock meanwhile.
    processes = _never_fork_while_making(subprocess.Popen)  # It waits until every copy of a pipe has been closed.
    os.register_at_fork(after_in_child=lambda: _close_inputs(processes))
    _never_fork_while_held(global_compiler_lock)
    never_fork_inside_a_pass()  # Last, so that a fork waits for it first: a pass may need one of the other locks.


def start_worker() -> None:
    """In a new worker, before its first run."""
    import psutil

    for lock in _our_locks():
        lock._at_fork_reinit()
    registry().after_fork()
    # `spaces` closes the connections that it listed before the fork, and more may have come since.
    with Path(os.devnull).open() as nothing:
        for connection in psutil.Process().net_connections("tcp"):
            os.dup2(nothing.fileno(), connection.fd)


def _never_fork_while_held(lock: Any) -> None:
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def _never_fork_while_making(kind: Any) -> weakref.WeakSet[Any]:
    """Gives the set of all those that are made from now on."""
    set_up, lock, made = kind.__init__, threading.RLock(), weakref.WeakSet[Any]()

    @wraps(set_up)
    def between_forks(new: Any, *arguments: Any, **options: Any) -> None:
        with lock:
            set_up(new, *arguments, **options)
            made.add(new)

    kind.__init__ = between_forks
    _never_fork_while_held(lock)
    return made


def _close_inputs(processes: weakref.WeakSet[Any]) -> None:
    """A process that checks a constraint reads its input to the end, which comes when every copy is closed."""
    for process in processes:
        if pipe := getattr(process.stdin, "raw", None):
            pipe.close()


def _our_locks() -> Iterator[Any]:
    """Those of our modules, and the one that each `cached_property` of our classes has before Python 3.12."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("playground.")]
    things = [thing for module in modules for thing in vars(module).values()]
    members = [member for thing in things if isinstance(thing, type) for member in vars(thing).values()]
    things += [vars(member).get("lock") for member in members if isinstance(member, cached_property)]
    return (thing for thing in things if isinstance(thing, _LOCKS))
