"""A run that Python drives."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from .errors import RunError, SpamError, warn
from .frames import Rows

if TYPE_CHECKING:
    import pandas as pd

# Rows that have been taken, with those before them. Snapshots share what they have in common.
_History: TypeAlias = "tuple[_History, list[Any]] | None"


@dataclass(frozen=True)
class Snapshot:
    """A run at one instant, for `Run.restore`."""

    time: float
    _state: _native.Snapshot = field(repr=False)
    _history: _History = field(repr=False)


class Run:
    """A scene under way. `Scene.start` makes one."""

    def __init__(self, run: _native.Run, scene: _native.Scene, inputs: Callable[[], list[Path]]) -> None:
        self._run, self._scene, self._inputs = run, scene, inputs
        self._history: _History = None

    def __repr__(self) -> str:
        return f"<spamsim.Run at {self.time} s>"

    @property
    def time(self) -> float:
        """The instant that it has reached, in seconds."""
        return self._run.time

    @property
    def is_finished(self) -> bool:
        """Whether it has reached its stop, or a condition or an agent has ended it."""
        return self._run.is_finished

    def advance_to(self, time: float) -> None:
        """Runs up to `time`, or until it is finished. A time inside a cycle cuts that in two.

        Raises:
            RunError: It has failed. Only `restore` lets it go on.
        """
        self._drive(lambda: self._run.advance(time, None))

    def cycle(self) -> bool:
        """Runs one cycle unless it is finished, and says whether it did."""
        is_open = not self.is_finished
        self.advance_to(self._run.cycle_end)
        return is_open

    def __getitem__(self, actuator: str) -> Any:
        """An actuator's present value. A vector, a matrix and a rotation's `[w, x, y, z]` are arrays."""
        return self._run.read(self._scene.full_name(actuator))

    def __setitem__(self, actuator: str, value: object) -> None:
        self.write(actuator, value)

    def write(self, actuator: str, value: object, *, override: bool = False) -> None:
        """Writes from now until `release`, beside any links. An `override` outranks those, and can stand in for an output."""
        self._run.write(self._scene.full_name(actuator), value, override)

    def release(self, actuator: str) -> None:
        """Ends a write. A state that is written and released at one instant goes on from that value."""
        self._run.release(self._scene.full_name(actuator))

    def send(self, actuator: str, value: object = None, *, at: float | None = None) -> None:
        """Sends an event to an input, now or `at` a later time."""
        self._run.send(self._scene.full_name(actuator), value, at)

    def events(self, actuator: str) -> list[tuple[float, Any]]:
        """The time and the value of each event that an output has had in the last cycle."""
        return self._run.events(self._scene.full_name(actuator))

    def agent(self, name: str) -> Any:
        """The object of an agent in Python, to look at. Its actuators are changed by `write`."""
        return self._run.agent(name)

    def frame(self) -> pd.DataFrame:
        """The rows so far, as `Scene.run` gives them."""
        return self._rows(with_present=True).frame()

    def snapshot(self) -> Snapshot:
        """All of its state, its open writes and its rows too."""
        self._take_rows()
        return Snapshot(self.time, self._run.snapshot(), self._history)

    def restore(self, source: Snapshot | str | os.PathLike[str]) -> None:
        """Goes to one of its own snapshots, or to a checkpoint of the same scene. From a checkpoint, the rows start anew.

        A checkpoint has the state of each agent in Python as a pickle, so restore only from files that you trust.
        """
        if isinstance(source, Snapshot):
            self._run.restore(source._state)
        else:
            self._run.load(Path(source).read_bytes())
        self._run.take_rows()
        self._history = source._history if isinstance(source, Snapshot) else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a checkpoint, which `restore`, `Scene.start` and `spam run --resume` go on from."""
        if os.path.exists(path) and any(it.exists() and it.samefile(path) for it in self._inputs()):
            raise SpamError(f"cannot write {os.fspath(path)}: it is the scene, or an input of the run")
        replace(Path(path), self._run.save())

    def _drive(self, work: Callable[[], None]) -> None:
        """A failure and an interrupt get the rows so far."""
        try:
            work()
        except (RunError, KeyboardInterrupt) as error:
            error.rows = self._rows(with_present=False).frame()  # type: ignore[union-attr]
            raise
        finally:
            warn(self._run.take_warnings(False))

    def _take_rows(self) -> None:
        chunk = self._run.take_rows()
        if len(chunk[0]):
            self._history = (self._history, chunk)

    def _rows(self, *, with_present: bool) -> Rows:
        self._take_rows()
        try:
            if with_present:
                self._run.keep_present_row()
        except RunError:
            pass  # A run that has failed has no present.
        chunks, earlier = [self._run.take_rows()], self._history
        while earlier:
            earlier, chunk = earlier
            chunks.append(chunk)
        return Rows.of(self._run, chunks[::-1], self._scene.fmu_agent)


def replace(path: Path, contents: bytes) -> None:
    """Writes a file whole or not at all."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".spam-", dir=target.parent) as folder:
        part = Path(folder, target.name)
        with part.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
