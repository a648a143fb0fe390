"""Processes for a study's runs, where threads would take turns with the GIL.

Each is a pool of its own, so that one which dies takes no other's work with it. loky also sends classes that were defined in a
script or a notebook.
"""

from __future__ import annotations

import queue
from collections.abc import Callable
from concurrent.futures import Executor, wait
from typing import TypeVar

# In seconds.
POLL = 0.05
IDLE_TIMEOUT = 60

Argument = TypeVar("Argument")
Outcome = TypeVar("Outcome")

_idle: queue.SimpleQueue[Executor] = queue.SimpleQueue()


def call(work: Callable[[Argument], Outcome], argument: Argument, check: Callable[[], None]) -> Outcome:
    """Does `work` in a process that does nothing else meanwhile. That is killed if `check` raises.

    Raises:
        BrokenExecutor: The process has died.
    """
    import loky

    try:
        process = _idle.get_nowait()
    except queue.Empty:
        process = loky.ProcessPoolExecutor(1, timeout=IDLE_TIMEOUT)
    try:
        future = process.submit(work, argument)
        while not wait([future], POLL).done:
            check()
        outcome = future.result()
    except BaseException:
        process.shutdown(kill_workers=True)  # type: ignore[call-arg]
        raise
    _idle.put(process)
    return outcome
