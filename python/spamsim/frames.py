"""Rows as DataFrames, and DataFrames and arrays as inputs.

pandas is imported only when a frame is made, since a sweep's workers and the command need none.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    import pandas as pd

# A frame with a column for each actuator, or a mapping from actuators to a Series, a pair of times and values, or a constant.
Inputs: TypeAlias = "pd.DataFrame | Mapping[str, Any]"


@dataclass(frozen=True)
class Rows:
    """A run's rows, as arrays."""

    times: NDArray[np.float64]
    columns: dict[str, NDArray[Any]]
    units: dict[str, str]

    @classmethod
    def of(cls, run: _native.Run, chunks: Sequence[Sequence[Any]], fmu_agent: str | None) -> Rows:
        """From what `take_rows` has given. An FMU's variables go by their own names."""
        columns = {}
        units: dict[str, str] = {}
        for place, (full_name, unit, dtype) in enumerate(run.headings, 1):
            name = full_name.removeprefix(f"{fmu_agent}.") if fmu_agent else full_name
            columns[name] = _joined(
                [np.asarray(chunk[place], object if dtype == "object" else None) for chunk in chunks]
            )
            columns[name] = columns[name].astype(dtype, copy=False)
            units |= {name: unit} if unit else {}
        return cls(_joined([chunk[0] for chunk in chunks]), columns, units)

    def frame(self) -> pd.DataFrame:
        return frame(self.times, self.columns, self.units)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def frame(times: NDArray[np.float64], columns: Mapping[str, Any], units: Mapping[str, str]) -> pd.DataFrame:
    import pandas as pd

    made = pd.DataFrame(dict(columns), index=pd.Index(times, name="time", copy=False), copy=False)
    made.attrs["units"] = {"time": "s", **units}
    return made


def read_table(
    path: str | os.PathLike[str],
    *,
    time: str | None = None,
    time_unit: str | None = None,
    dates: str | None = None,
    decimal: Literal["Point", "Comma"] | None = None,
    origin: Literal["Zero", "First"] | None = None,
) -> pd.DataFrame:
    """Reads CSV as a scene's `Table` does, and with its settings.

    The frame is indexed by seconds, has the columns of numbers, and keeps their units in `attrs["units"]`. A gap is NaN.
    """
    settings = {
        "time": time,
        "time_unit": time_unit,
        "dates": dates,
        "has_decimal_comma": decimal and {"Point": False, "Comma": True}[decimal],
        "counts_from_first": origin and {"Zero": False, "First": True}[origin],
    }
    read = _native.read_table(os.fspath(path), Path(path).read_bytes(), settings)
    # A repeated time is a jump, so a sample goes by its time and by how many have that time before it.
    keys = [times + 1j * (np.arange(len(times)) - np.searchsorted(times, times)) for _, _, times, _ in read]
    every = np.unique(np.concatenate(keys))
    columns = {name: np.full(len(every), np.nan) for name, *_ in read}
    for own, (name, _, _, values) in zip(keys, read, strict=True):
        columns[name][np.searchsorted(every, own)] = values
    return frame(every.real, columns, {name: unit for name, unit, *_ in read if unit})


def _instants(index: Any) -> NDArray[Any]:
    return np.asarray(index.tz_convert(None) if getattr(index, "tz", None) else index)


def first_date(*tables: Any) -> np.datetime64 | None:
    """The earliest date of any of these inputs or measurements. All that have dates count from it."""
    courses = (it for table in tables if table is not None for it in by_name(table).values())
    indexes = (_instants(it[0] if isinstance(it, tuple) else getattr(it, "index", ())) for it in courses)
    return min((it.min() for it in indexes if it.dtype.kind == "M" and it.size), default=None)


def seconds(times: Any, origin: np.datetime64 | None = None, unit: str = "s") -> NDArray[np.float64]:
    """Dates count from the `origin`, and numbers are in the `unit`."""
    instants = _instants(times)
    if instants.dtype.kind == "M":
        instants = instants - (instants[:1] if origin is None else origin)
    if instants.dtype.kind == "m":
        return np.asarray(instants / np.timedelta64(1, "s"))
    return np.asarray(instants.astype(float) / _native.conversion("s", unit)[0])


def by_time(table: Any) -> Any:
    """A frame or a Series, indexed by time. A frame may have that in a column `time`."""
    import pandas as pd

    if names := [name for name in getattr(table, "columns", ()) if str(name).lower() == "time"]:
        return table.set_index(names[0])
    if isinstance(table.index, pd.RangeIndex) and table.index.name is None and len(table) > 1:
        raise ValueError("the index only counts the rows; index by time, or call a column `time`")
    return table


def by_name(table: Any) -> dict[str, Any]:
    """The courses in a mapping, in a frame, or in a Series that has a name."""
    if isinstance(table, Mapping):
        return {name: by_time(it) if hasattr(it, "iloc") else it for name, it in table.items()}
    if not hasattr(table, "iloc") or (table.ndim == 1 and table.name is None):
        raise TypeError("expected a DataFrame, or a mapping from actuators to their courses")
    return {table.name: by_time(table)} if table.ndim == 1 else dict(by_time(table).items())


@dataclass(frozen=True)
class Input:
    """The course of one actuator, as the Rust part takes it."""

    actuator: str
    times: NDArray[np.float64]
    values: NDArray[np.float64] | list[Any]
    unit: str
    holds: bool


def courses(
    inputs: Inputs | None, holds: bool, origin: np.datetime64 | None, type_of: Callable[[str], str]
) -> list[Input]:
    """`type_of` gives an actuator's type. A sample that is NaN is missing."""
    found = []
    for name, course in by_name({} if inputs is None else inputs).items():
        units = getattr(course, "attrs", {}).get("units", {})
        unit = units.get(getattr(course, "name", None), "")
        if hasattr(course, "to_numpy"):
            course = (
                course.index,
                course.to_numpy(na_value=np.nan) if course.isna().to_numpy().any() else course.to_numpy(),
            )
        times, values = course if isinstance(course, tuple) and len(course) == 2 else ([0.0], [course])
        times, values = seconds(times, origin, units.get("time", "s")), np.asarray(values)
        if times.ndim != 1 or len(times) != len(values) or not np.all(np.diff(times) >= 0):
            raise ValueError(f"the input `{name}` needs times that rise, and a value for each")
        is_present = np.all(values == values, axis=tuple(range(1, values.ndim)))
        if not is_present.any():
            raise ValueError(f"the input `{name}` has no values")
        found.append(Input(name, times[is_present], _typed(values[is_present], name, type_of), unit, holds))
    return found


def _typed(values: NDArray[Any], name: str, type_of: Callable[[str], str]) -> NDArray[np.float64] | list[Any]:
    match type_of(name):
        case "integer" if np.all(values == values.astype(np.int64)):
            return list(values.astype(np.int64).tolist())
        case "flag" if np.isin(values, (0, 1)).all():
            return list(values.astype(bool).tolist())
        case "text":
            return list(values.tolist())
        case "rotation":
            return [tuple(row) for row in values.tolist()]
    reals = values.astype(float)
    return reals if reals.ndim == 1 else list(reals)
