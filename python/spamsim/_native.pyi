"""The Rust part. The rest of the package is its only user."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .frames import Input
from .kinds import Kind

# It is called now and then during long work, and raises to stop that.
_Check: TypeAlias = Callable[[], None] | None

__all__ = [
    "VERSION",
    "Page",
    "Run",
    "Scene",
    "Snapshot",
    "built_in_kinds",
    "command",
    "conversion",
    "isolate_fmus",
    "prepare_exit",
    "read_table",
]

VERSION: str

@final
class Scene:
    @staticmethod
    def open(path: PathLike[str]) -> Scene: ...
    @staticmethod
    def parse(name: str, text: str, fmu_agent: str | None) -> Scene: ...
    @property
    def fmu_agent(self) -> str | None: ...
    @property
    def may_stop_early(self) -> bool: ...
    def full_name(self, name: str) -> str: ...
    def set(self, assignments: Sequence[str]) -> Scene: ...
    def add(self, parts: str) -> Scene: ...
    def to_ron(self, moved: dict[Path, str]) -> str:
        """With another text in the place of each path that has `moved`."""
    def files(self, kinds: Sequence[Kind]) -> list[Path]:
        """What building it reads, or tries to read."""
    def check(self, kinds: Sequence[Kind]) -> str: ...
    def build(self, kinds: Sequence[Kind], inputs: Sequence[Input], threads: int) -> tuple[Run, list[str]]:
        """Gives its warnings too. No agent is started yet."""
    def linearize(self, kinds: Sequence[Kind], request: dict[str, Any]) -> dict[str, Any]: ...
    def play(self, kinds: Sequence[Kind], port: int | None, paused: bool, speed: float) -> Page: ...

@final
class Run:
    @property
    def headings(self) -> list[tuple[str, str | None, str]]:
        """Each column's name, unit and dtype."""
    @property
    def has_python_agents(self) -> bool: ...
    @property
    def time(self) -> float: ...
    @property
    def is_finished(self) -> bool: ...
    @property
    def cycle_end(self) -> float: ...
    def actuators(self) -> list[tuple[str, str, str, str | None]]:
        """Each one's name, role, type and unit."""
    def check_end(self, may_stop_early: bool) -> None:
        """Refuses a run that would never end, or whose rows could not be held."""
    def settle(self, check: _Check) -> None: ...
    def advance(self, seconds: float, check: _Check) -> None:
        """Keeps the rows before the instant that it reaches."""
    def sample(self, seconds: Sequence[float], check: _Check) -> None:
        """Keeps a row at each of these instants, and no other."""
    def keep_present_row(self) -> None: ...
    def take_rows(self) -> list[Any]:
        """The times, and then each column."""
    def take_warnings(self, is_at_end: bool) -> list[str]: ...
    def read(self, name: str) -> Any: ...
    def events(self, name: str) -> list[tuple[float, Any]]: ...
    def write(self, name: str, value: object, overrides: bool) -> None: ...
    def release(self, name: str) -> None: ...
    def send(self, name: str, value: object, seconds: float | None) -> None: ...
    def agent(self, name: str) -> Any: ...
    def snapshot(self) -> Snapshot: ...
    def restore(self, snapshot: Snapshot) -> None: ...
    def save(self) -> bytes: ...
    def load(self, checkpoint: bytes) -> None: ...

@final
class Snapshot: ...

@final
class Page:
    @property
    def address(self) -> str: ...
    @property
    def launch_address(self) -> str: ...
    def close(self) -> None: ...

def built_in_kinds() -> list[str]: ...
def command(kinds: Sequence[Kind], arguments: Sequence[str]) -> int: ...
def conversion(source: str, target: str) -> tuple[float, float]:
    """The factor and the offset from one unit to another."""

def isolate_fmus(is_isolated: bool) -> None: ...
def read_table(
    name: str, bytes: bytes, settings: dict[str, Any]
) -> list[tuple[str, str, NDArray[np.float64], NDArray[np.float64]]]:
    """Each column's name, its unit, and the times and the values of its samples."""

def prepare_exit() -> None:
    """Waits for the agents' calls that are under way, lets no more begin, and removes the FMUs' folders."""
