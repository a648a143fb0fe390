"""A scene's parts, written in Python as they are in the file.

    ron.Keyframes(keys=[(0, 0), (2, 1)], curve="Smooth")
    ron.link("a.x", "b.u", delay=0.1)

Any capitalised name here is that name in RON, and calling it gives it fields. A field that is a keyword of Python takes an
underscore, as `while_` does. A dictionary is a map where it is the value of a field, and else a group of fields. `fields`
makes such a group anywhere.
"""

from __future__ import annotations

import datetime
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .agent import Agent
from .kinds import Kind, of_agent

# The fields whose values are bare words, which Python may give as texts.
_WORDS = frozenset(
    "colour columns curve decimal deliver distribution editor forecast interface log loops origin read resolve solver "
    "unwritten visible".split()
)
_SECTIONS = frozenset(["agents", "links", "nodes", "params", "stewards", "subgraphs"])


@dataclass(frozen=True)
class Named:
    """A word, or a group in round brackets that may have a name."""

    name: str
    values: tuple[object, ...] = ()
    fields: Mapping[str, object] = field(default_factory=dict)

    def __call__(self, /, *values: object, **fields: object) -> Named:
        return Named(self.name, values, {name.removesuffix("_"): value for name, value in fields.items()})


fields = Named("")


def link(source: str, target: str, /, **settings: object) -> Named:
    """A link between two actuators, with settings such as `delay`, `map` and `weight`."""
    return fields(from_=source, to=target, **settings)


def __getattr__(name: str) -> Named:
    if not name[:1].isupper():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return Named(name)


class _Writer:
    """Turns values into RON, and notes the kinds of the Python agents among them."""

    def __init__(self) -> None:
        self.kinds: dict[str, Kind] = {}

    def scene(self, name: str, given: Mapping[str, object]) -> str:
        """With a line for each field, and for each entry of the long ones."""
        lines = []
        for key, value in given.items():
            if value is not None:
                lines.append(f"    {key}: {self.field(key, value, is_spread=key in _SECTIONS)},\n")
        return f"{name}(\n{''.join(lines)})\n"

    def assignment(self, path: str, value: object) -> str:
        """As `--set` takes it."""
        *outer, last = path.split(".")
        is_entry = bool(outer) and outer[-1] in ("agents", "nodes", "states", "events", "on") or "stewards" in outer[:1]
        if is_entry and isinstance(value, Mapping):
            return f"{path}={self.value(value)}"
        is_own_name = bool(outer) and outer[-1] == "params"
        return f"{path}={self.field('' if is_own_name else last, value)}"

    def field(self, name: str, value: object, *, is_spread: bool = False) -> str:
        if isinstance(value, Mapping) and name != "clock":
            inner = name if name == "columns" else ""
            entries = (f"{_quoted(key)}: {self.value(item, inner)}" for key, item in value.items())
            return _joined("{}", entries, is_spread)
        if name == "links" and isinstance(value, list | tuple):
            links = (link(*item) if isinstance(item, tuple | list) else item for item in value)
            return _joined("[]", map(self.value, links), is_spread)
        return self.value(value, name)

    def value(self, value: Any, name: str = "") -> str:
        """`name` is that of the field that it belongs to."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        match value:
            case None:
                return "None"
            case bool():
                return str(value).lower()
            case numbers.Integral():
                return str(int(value))
            case numbers.Real():
                return "NaN" if math.isnan(value) else repr(float(value))
            case datetime.timedelta():
                return repr(value.total_seconds())
            case str():
                return value if name in _WORDS and re.fullmatch(r"[A-Z]\w*", value, re.ASCII) else _quoted(value)
            case os.PathLike():
                return _quoted(os.path.abspath(value))
            case Agent():
                kind = of_agent(value)
                known = self.kinds.get(kind.name, kind)
                if known.cls is not kind.cls:
                    raise TypeError(f"two classes of agent are called `{kind.name}`")
                self.kinds[kind.name] = Kind(kind.name, kind.cls, {**known.samples, **kind.samples})
                return self._group(kind.name, [f"{key}: {self._parameter(it)}" for key, it in kind.samples.items()])
            case Named():
                given = (f"{key}: {self.field(key, it)}" for key, it in value.fields.items() if it is not None)
                return self._group(value.name, [*map(self.value, value.values), *given])
            case Mapping():
                return self.value(fields(**value))
            case _ if hasattr(value, "index") and hasattr(value, "dtype") and name == "keys":
                return self.value(list(value.items()), name)
            case Iterable() if not isinstance(value, bytes) and not hasattr(value, "columns"):
                if name == "keys":
                    return _joined("[]", (_joined("()", map(self.value, key)) for key in value))
                return _joined("[]", map(self.value, value))
        raise TypeError(f"a scene cannot hold {value!r:.80}, of type {type(value).__name__}")

    def _parameter(self, value: object) -> str:
        if isinstance(value, Mapping):
            return _joined("{}", (f"{_quoted(key)}: {self._parameter(item)}" for key, item in value.items()))
        return self.value(value)

    @staticmethod
    def _group(name: str, entries: list[str]) -> str:
        return name + _joined("()", entries) if entries or not name else name


def _joined(brackets: str, entries: Iterable[str], is_spread: bool = False) -> str:
    inside = "".join(f"\n        {entry}," for entry in entries) + "\n    " if is_spread else ", ".join(entries)
    return brackets[0] + inside + brackets[1]


def _quoted(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a name must be a text, and is {text!r:.80}")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"[\x00-\x1f]", lambda control: f"\\u{{{ord(control[0]):x}}}", escaped) + '"'
