"""Classes of agent, as scenes name them and give them parameters."""

from __future__ import annotations

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from . import _native
from .agent import Agent
from .declaration import Declaration

# The types that a parameter can ask for, each with what an annotation calls it.
_TYPES: dict[type, str] = {
    np.ndarray: "ndarray|NDArray|ArrayLike",
    tuple: "[tT]uple",
    int: "int",
    Path: "Path|PathLike",
    str: "str",
}


@dataclass(frozen=True)
class Kind:
    """A class of agent, under the name by which scenes find it."""

    name: str
    cls: type[Agent]
    # What an agent of a scene in code was given. It shows the types of parameters that have no annotation.
    samples: Mapping[str, object] = field(default_factory=dict)

    @property
    def about(self) -> str:
        return (self.cls.__doc__ or "").strip().partition("\n")[0]

    @property
    def paths(self) -> list[str]:
        return self._asking_for(Path)

    @property
    def texts(self) -> list[str]:
        return self._asking_for(str)

    def make(self, given: dict[str, Any]) -> Declaration:
        """A scene has only reals, texts and lists, so each is turned into what its parameter asks for."""
        parameters = _parameters(self.cls.__init__)
        takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters.values())
        for name in given.keys() - (given.keys() if takes_any else parameters.keys()):
            near = "".join(f"; did you mean `{it}`?" for it in difflib.get_close_matches(name, parameters, 1))
            raise TypeError(f"`{self.name}` has no parameter `{name}`{near}")
        return Declaration(self.cls(**{name: _converted(value, self._types(name)) for name, value in given.items()}))

    def _asking_for(self, wanted: type) -> list[str]:
        return [name for name in {*_parameters(self.cls.__init__), *self.samples} if wanted in self._types(name)]

    def _types(self, name: str) -> set[type]:
        """By its annotation, which may be a text, or else by its default and its sample."""
        parameter = _parameters(self.cls.__init__).get(name)
        if parameter and parameter.annotation is not parameter.empty:
            return {it for it, words in _TYPES.items() if re.search(rf"\b({words})\b", str(parameter.annotation))}
        known = [parameter and parameter.default, self.samples.get(name)]
        known += [items[0] for items in known if isinstance(items, list | tuple) and items]
        return {it for it in _TYPES if any(isinstance(value, it) for value in known)}


def _converted(value: Any, types: set[type]) -> object:
    match value:
        case list():
            items = [_converted(item, types - {np.ndarray}) for item in value]
            return np.array(items) if np.ndarray in types else tuple(items) if tuple in types else items
        case float() if int in types and value.is_integer():
            return int(value)
        case str() if Path in types:
            return Path(value)
    return value


@functools.lru_cache(maxsize=256)
def _parameters(init: Callable[..., None]) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(init).parameters.items())[1:])


def of_agent(agent: Agent) -> Kind:
    """The kind that makes another like it, from the parameters in its `samples`."""
    cls, origin = type(agent), agent._origin
    parameters = _parameters(cls.__init__)
    names = [name for name, it in parameters.items() if it.kind is it.POSITIONAL_OR_KEYWORD]
    if len(origin.values) > len(names):
        raise TypeError(f"a scene needs the names of the parameters of `{cls.__name__}`, so give them by keyword")
    given = dict(zip(names, origin.values, strict=False)) | origin.parameters
    for name, value in agent._attributes().items():
        if name not in origin.attributes or origin.attributes[name] is not value:
            if name not in parameters:
                raise TypeError(f"each run makes its own `{cls.__name__}`, so `{name}` must be one of its parameters")
            given[name] = value
    return Kind(("Python" if cls.__name__ in _native.built_in_kinds() else "") + cls.__name__, cls, given)


registered: dict[str, Kind] = {}

AgentClass = TypeVar("AgentClass", bound=type[Agent])


def register(cls: AgentClass, name: str | None = None) -> AgentClass:
    """Lets every scene have agents of this class, by its own name or by another. It serves as a decorator too."""
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise TypeError(f"{cls!r} is not a subclass of `spamsim.Agent`")
    name = name or cls.__name__
    if name in _native.built_in_kinds():
        raise ValueError(f'`{name}` is built in; give another name, like `register({cls.__name__}, "Own{name}")`')
    registered[name] = Kind(name, cls)
    return cls
