"""What goes wrong, or seems to."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class SpamError(Exception):
    """A call that SPAM refuses. It is the base of the other errors."""


class SceneError(SpamError):
    """A scene that cannot be built. Its text has each error with its place and its cause."""


class RunError(SpamError):
    """A run that has failed. An exception of an agent in Python is its `__cause__`.

    Attributes:
        agent: The name of the agent that has failed, if it was one.
        time: The simulated time.
        rows: The rows so far.
    """

    def __init__(self, text: str, agent: str | None = None, time: float = float("nan")) -> None:
        super().__init__(text)
        self.agent = agent
        self.time = time
        self.rows: pd.DataFrame | None = None


class SpamWarning(UserWarning):
    """What a scene, an agent or a loop warns of."""


def warn(texts: Iterable[str]) -> None:
    """Issues each as a warning at the line that has called into this package."""
    for text in texts:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(text, SpamWarning, stacklevel=level)
