"""Scenes."""

from __future__ import annotations

import math
import os
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from . import _native, fitting, study
from .cases import Cases, expand
from .errors import SpamError, warn
from .fitting import Fit
from .frames import Input, Inputs, by_time, courses, first_date, read_table, seconds
from .kinds import registered
from .linear import LinearModel
from .page import Page, is_interactive
from .ron import _Writer
from .run import Run, replace
from .source import Source

if TYPE_CHECKING:
    import pandas as pd


def load(path: str | os.PathLike[str]) -> Scene:
    """Reads a scene's file. An FMU and a system of SSP or OSP stand for the scenes that `spam import` makes of them.

    Raises:
        SceneError: The file cannot be read or parsed. Other errors are found when the scene is used.
    """
    whole = Path(path).absolute()
    return Scene._of(Source(_native.Scene.open(whole), whole))


def isolate_fmus(is_isolated: bool) -> None:
    """Sets whether FMUs start in processes of their own, as they do by default on Unix.

    Inside the interpreter their calls are several microseconds quicker, but a crash of theirs ends it.
    """
    _native.isolate_fmus(is_isolated)


def command(arguments: Sequence[str] | None = None) -> NoReturn:
    """Is the `spam` command with the kinds that are registered, and exits. By default it takes the script's arguments."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout.flush()
    sys.exit(_native.command(list(registered.values()), sys.argv[1:] if arguments is None else arguments))


class Scene:
    """Agents, the links between them, and a clock. It never changes: `set` and `add` give a new one.

    In code it has the fields of the file, written with dictionaries, lists and `spamsim.ron`:

        Scene(
            clock={"stop": 1, "step": 0.1},
            agents={"ramp": ron.Keyframes(keys=[(0, 0), (1, 5)]), "tank": Tank(area=2)},
            links=[("ramp.value", "tank.inflow")],
        )

    An `Agent` there stands for its class and its parameters, so each run gets a new one. A path that is a text is relative to
    the `folder`. A scene is pickled with its files.

    Many methods take `set`, which maps paths to values as `--set` does, and `inputs`, which take the place of the links that
    write their actuators. That is a DataFrame indexed by time, with a column for each. Or it maps each to a Series, to a
    pair of times and values, or to a constant. Samples are joined by straight lines, unless `hold` is true. Dates count
    from the earliest that the call is given.
    """

    def __init__(self, *, folder: str | os.PathLike[str] = ".", **fields: Any) -> None:
        writer, path = _Writer(), Path(folder).absolute() / "<scene>"
        text = writer.scene("Scene", {"format": 1} | fields)
        self._source = Source(_native.Scene.parse(str(path), text, None), path, writer.kinds)

    @classmethod
    def parse(cls, text: str, *, folder: str | os.PathLike[str] = ".") -> Scene:
        """From the text of a scene's file."""
        path = Path(folder).absolute() / "<scene>"
        return cls._of(Source(_native.Scene.parse(str(path), text, None), path))

    @classmethod
    def _of(cls, source: Source) -> Scene:
        scene = cls.__new__(cls)
        scene._source = source
        return scene

    def __repr__(self) -> str:
        return f"<spamsim.Scene {self._source.path.name.strip('<>')}>"

    def __str__(self) -> str:
        """Its RON."""
        return self._source.parsed.to_ron({})

    def set(self, values: Mapping[str, object]) -> Scene:
        """The scene with other values, by their paths: `{"clock.stop": 10, "pid.params.kp": 80}`."""
        return self._of(self._source.changed(values))

    def add(self, **parts: Any) -> Scene:
        """The scene with more `agents`, `links`, `nodes`, `stewards` or `params`, or with more to `record`."""
        return self._of(self._source.extended(parts))

    def check(self) -> str:
        """What `spam check` says: the warnings and the notes.

        Raises:
            SceneError: With all its errors.
        """
        return self._source.parsed.check(self._source.kinds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as RON, with its comments, and with paths that lead from there to its files."""
        target = Path(path).absolute()
        if target.suffix != ".ron":
            raise SpamError(f"cannot write {os.fspath(path)}: a scene's name must end in .ron")
        if target.exists() and any(file.exists() and file.samefile(target) for file in self._source.files()):
            raise SpamError(f"cannot write {os.fspath(path)}: the scene reads it")
        text = self._source.text_in(target.parent)
        _native.Scene.parse(str(target), text, None).check(self._source.kinds)
        replace(target, text.encode())

    def actuators(self) -> pd.DataFrame:
        """A row for each, with its role, its type and its unit."""
        import pandas as pd

        return pd.DataFrame(self._actuators, columns=["actuator", "role", "type", "unit"]).set_index("actuator")

    def run(
        self,
        set: Mapping[str, object] | None = None,
        *,
        inputs: Inputs | None = None,
        hold: bool = False,
        times: Iterable[float] | None = None,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """Runs to the end, and gives what is recorded, indexed by time. `attrs["units"]` has the columns' units.

        Args:
            times: The rows' instants, in place of the clock's grid and its stop. They must rise.
            threads: At most this many, and by default one for each core. They change no bit.

        Raises:
            SceneError: The scene cannot be built.
            RunError: The run has failed. It has the `rows` so far, and so has a `KeyboardInterrupt`.
        """
        scene = self.set(set) if set else self
        instants = None if times is None else seconds(times if hasattr(times, "dtype") else list(times)).tolist()
        source = scene._source.changed(None if times is None else {"clock.stop": math.inf})
        outcome = source.run(scene._courses(inputs, hold), times=instants, threads=threads or study.cores())
        warn(outcome.warnings)
        if outcome.error:
            outcome.error.rows = outcome.rows.frame()  # type: ignore[union-attr]
            raise outcome.error
        return outcome.rows.frame()

    def start(
        self,
        set: Mapping[str, object] | None = None,
        *,
        inputs: Inputs | None = None,
        hold: bool = False,
        resume: str | os.PathLike[str] | None = None,
        threads: int | None = None,
    ) -> Run:
        """Begins a run for Python to drive, at the start or from the checkpoint that it is to `resume`."""
        scene = self.set(set) if set else self
        source = scene._source
        built, warnings = source.parsed.build(source.kinds, scene._courses(inputs, hold), threads or study.cores())
        warn(warnings)
        run = Run(built, source.parsed, lambda: [source.path, *source.files()])
        if resume is None:
            run._drive(lambda: built.settle(None))
        else:
            run.restore(resume)
        return run

    def sweep(
        self,
        cases: Cases,
        *,
        samples: int | None = None,
        seed: int = 0,
        set: Mapping[str, object] | None = None,
        inputs: Inputs | None = None,
        hold: bool = False,
        executor: Executor | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Runs many cases on all cores, and gives one long frame. Its bits do not depend on where or when each has run.

        Each row has its `run`'s number, its parameters, what is recorded, and the run's `error` if that has failed.

        Args:
            cases: A mapping from paths to lists, for a grid. Or a list of mappings or a DataFrame, with one case in each.
                In the mapping, a distribution of SciPy or a function of a NumPy generator may stand for a list.
            samples: How many values to draw from each distribution.
            seed: Chooses them.
            executor: Runs the cases in place of this machine's cores. The scene travels with its files and its kinds.
            workers: How many run at once, with no executor.
            progress: Whether to show a bar. By default it does in a terminal and in a notebook.
        """
        scene = self.set(set) if set else self
        expanded = expand(cases, samples, seed)
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError("`executor` must be one of `concurrent.futures`, as Dask's `client.get_executor()` is")
        return study.sweep(scene._source, expanded, scene._courses(inputs, hold), executor, workers, progress)

    def fit(
        self,
        measured: pd.DataFrame | str | os.PathLike[str],
        guesses: Mapping[str, float],
        *,
        columns: Mapping[str, str] | None = None,
        inputs: Inputs | None = None,
        hold: bool = False,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        deviations: Mapping[str, float] | None = None,
        set: Mapping[str, object] | None = None,
    ) -> Fit:
        """Finds the values that bring the scene nearest to measurements, by SciPy's least squares.

        Args:
            measured: A frame indexed by time, or a CSV file. A NaN is a gap, and units in `attrs["units"]` are converted.
            guesses: Maps each path to the value that the search starts from.
            columns: Maps the actuators to compare to their columns. By default each column has the name of one.
            bounds: Maps paths to their lowest and highest values.
            deviations: Maps each actuator to the standard deviation of its noise, in its column's unit. By default the residuals show that.
        """
        scene = self.set(set) if set else self
        table: Any = read_table(measured) if isinstance(measured, str | os.PathLike) else measured
        table = by_time(table if table.ndim == 2 else table.to_frame())
        units, origin = table.attrs.get("units", {}), first_date(table, inputs)
        names = columns or {name: name for name in table.columns}
        table = table[list(names.values())].set_axis(list(names), axis=1)
        table.index = seconds(table.index, origin, units.get("time", "s"))
        table.attrs = {"units": {name: units[own] for name, own in names.items() if own in units}}
        return fitting.fit(
            scene._source, table, guesses, scene._courses(inputs, hold, origin), bounds or {}, deviations
        )

    def linearize(
        self,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str] = (),
        *,
        at: float | None = None,
        steady: bool = False,
        pade: int = 4,
        set: Mapping[str, object] | None = None,
    ) -> LinearModel:
        """The linear model between actuators, as `spam linearize` finds it.

        Args:
            inputs: Each is added to what its actuator has, so loops stay closed.
            outputs: By default, what the scene records.
            at: The instant to run to first.
            steady: Whether to find a steady state from there, with all sources held.
            pade: The order of the approximant that stands for a delay, from 1 to 10.
        """
        if not 1 <= pade <= 10:
            raise ValueError("`pade` must be from 1 to 10")
        source = self._source.changed(set)
        inputs, outputs = ([names] if isinstance(names, str) else list(names) for names in (inputs, outputs))
        request = {"inputs": inputs, "outputs": outputs, "at": at, "steady": steady, "pade": pade}
        found = source.parsed.linearize(source.kinds, request)
        warn(found["warnings"])
        return LinearModel._of(found)

    def play(
        self,
        set: Mapping[str, object] | None = None,
        *,
        wait: bool | None = None,
        browser: bool = True,
        port: int | None = None,
        paused: bool = False,
        speed: float = 1.0,
    ) -> Page:
        """Plays in the page, as `spam play` does.

        Args:
            wait: Whether to wait for Ctrl-C. By default a script does, and a notebook or a prompt does not.
            browser: Whether to open one.
            port: Of the loopback address. By default 7726, or a free one.
            speed: Simulated seconds to a second, or `math.inf`.
        """
        source = self._source.changed(set)
        page = Page(source.parsed.play(source.kinds, port, paused, speed))
        if browser:
            page.open()
        if not is_interactive() if wait is None else wait:
            print(f"Playing at {page.address}. Ctrl-C ends it.", file=sys.stderr, flush=True)
            page.wait()
        return page

    @cached_property
    def _actuators(self) -> list[tuple[str, str, str, str | None]]:
        return self._source.parsed.build(self._source.kinds, [], 1)[0].actuators()

    def _courses(self, inputs: Inputs | None, holds: bool, origin: Any = None) -> list[Input]:
        def type_of(name: str) -> str:
            full_name = self._source.parsed.full_name(name)
            return next((ty for own, _, ty, _ in self._actuators if own == full_name), "")

        return courses(inputs, holds, first_date(inputs) if origin is None else origin, type_of)
