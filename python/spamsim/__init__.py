"""SPAM joins simulators that disagree about time into one consistent, repeatable run.

    scene = spamsim.load("pid.ron")
    frame = scene.run(set={"pid.params.kp": 80})

`Scene` runs, sweeps, fits, linearises and plays. `Agent` is a simulator in Python, and `ron` writes a scene's parts in code.
"""

import atexit
import os

from . import _native, ron
from .agent import Agent, Events
from .errors import RunError, SceneError, SpamError, SpamWarning
from .fitting import Fit
from .frames import read_table
from .kinds import register
from .linear import LinearModel
from .page import Page
from .run import Run, Snapshot
from .scene import Scene, command, isolate_fmus, load

__version__ = _native.VERSION
__all__ = [
    "Agent",
    "Events",
    "Fit",
    "LinearModel",
    "Page",
    "Run",
    "RunError",
    "Scene",
    "SceneError",
    "Snapshot",
    "SpamError",
    "SpamWarning",
    "command",
    "isolate_fmus",
    "load",
    "read_table",
    "register",
    "ron",
]


@atexit.register
def _prepare_exit(process: int = os.getpid()) -> None:
    """A fork leaves that to its parent, whose threads and folders those are."""
    if os.getpid() == process:
        _native.prepare_exit()
