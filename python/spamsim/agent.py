"""Agents in Python."""

from __future__ import annotations

import copy
import difflib
import functools
import inspect
import numbers
import pickle
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np


@dataclass(frozen=True)
class Events:
    """Stands for the first value of an input or an output that carries events. Their values are of the type of `like`.

    The attribute is a list of pairs of a time and a value: those that have come, or those to send.
    """

    like: object = 0.0


class Agent:
    """A simulator in Python. Its parameters in a scene are those of its `__init__`.

    Each actuator is an attribute of its name. Define `advance` for an agent that takes steps, or `rates` for one with
    differential equations. The settings below may be those of the class, or be set in `__init__`.

    Attributes:
        inputs: Maps each name to its value while nothing writes it. A number is a real, a list a vector, and `ron.Int(3)`
            an integer.
        states: Likewise, with first values. The agent advances them, and a link may overwrite them.
        outputs: Likewise. Only the agent writes them.
        units: Maps names to their units.
        step: The length of its steps, in seconds or like "10 ms". With none, it takes one for each cycle.
        continuous: The states and outputs that readers see on straight lines between steps, and not held.
        follows: Maps each output to the inputs that `settle` computes it from. By default those are all of them.
        tolerance: Of its equations, in place of 1e-9.
        rewinds: Whether its state can be taken and put back. Loops through it are then solved by iterating.
    """

    inputs: Mapping[str, Any] = {}
    states: Mapping[str, Any] = {}
    outputs: Mapping[str, Any] = {}
    units: Mapping[str, str] = {}
    step: float | str | None = None
    continuous: Sequence[str] = ()
    follows: Mapping[str, Sequence[str]] | None = None
    tolerance: float | None = None
    rewinds: bool = True

    __slots__ = ("__dict__", "__weakref__", "_arguments")
    _arguments: tuple[tuple[object, ...], dict[str, object]]

    def __new__(cls, /, *values: object, **parameters: object) -> Any:
        agent = super().__new__(cls)
        object.__setattr__(agent, "_arguments", (values, parameters))
        return agent

    def __init__(self) -> None:
        """It has no parameters."""

    def advance(self, t: float, dt: float) -> None:
        """Takes the states and the outputs from `t` to `t + dt`. The inputs hold."""

    def rates(self, t: float) -> Any:
        """Gives the rate of each state: a list in the order of `states`, or a dictionary.

        The solver calls it at any point that it tries, so it must change nothing.
        """

    def settle(self, t: float) -> None:
        """Computes the outputs from the states and the inputs at `t`. It may run many times, so it changes no state."""

    def switches(self, t: float) -> Sequence[float]:
        """With `rates`: gives numbers at whose changes of sign the solver stops, and calls `restart`."""
        return ()

    def restart(self, t: float) -> bool | None:
        """With `rates`: may change the states or take another branch, where the solver has stopped, and handles events.

        It gives true if it has changed anything but its states.
        """

    def snapshot(self) -> Any:
        """Gives all of its state but its actuators. By default that is a deep copy of its attributes.

        A checkpoint holds this, pickled.
        """
        try:
            return copy.deepcopy(self._rest(), {id(self): self})
        except Exception as cause:
            remedy = "define `snapshot` and `restore`, or say `rewinds = False`"
            raise TypeError(f"it cannot be copied ({cause}); {remedy}") from cause

    def restore(self, state: Any) -> None:
        """Goes back to what `snapshot` has given. It must leave that as it is, since it may be used again."""
        for name in self._rest():
            object.__delattr__(self, name)
        for name, value in copy.deepcopy(state, {id(self): self}).items():
            object.__setattr__(self, name, value)

    def _rest(self) -> dict[str, Any]:
        slots = (name for cls in type(self).__mro__ for name in vars(cls).get("__slots__", ()))
        attributes = vars(self) | {name: getattr(self, name) for name in slots if hasattr(self, name)}
        actuators = (self.inputs, self.states, self.outputs, Agent.__slots__)
        return {name: value for name, value in attributes.items() if all(name not in it for it in actuators)}

    def _save(self) -> bytes:
        return pickle.dumps(self.snapshot())

    def _load(self, saved: bytes) -> None:
        self.restore(pickle.loads(saved))

    def _given(self) -> dict[str, object]:
        """The parameters that it was made with."""
        values, parameters = self._arguments
        return dict(zip(_parameters(type(self).__init__), values, strict=False)) | parameters


@dataclass(frozen=True)
class Actuator:
    """One actuator, as the Rust part takes it."""

    name: str
    value: object
    carries_events: bool
    unit: str
    follows: list[str]
    is_continuous: bool


class Declaration:
    """An agent that has been checked, as the Rust part takes it."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.has_rates, self.has_settle, self.has_restart = (
            _defines(agent, it) for it in ("rates", "settle", "restart")
        )
        self.tolerance, self.rewinds = agent.tolerance, bool(agent.rewinds)
        self.step = None if agent.step is None else str(agent.step)
        self._check()
        self.inputs, self.states, self.outputs = (
            [self._actuator(name, declared, group is agent.outputs) for name, declared in group.items()]
            for group in (agent.inputs, agent.states, agent.outputs)
        )
        self.switch_count = len(agent.switches(0.0))

    def _check(self) -> None:
        agent = self.agent
        names = [*agent.inputs, *agent.states, *agent.outputs]
        mentioned = [*agent.units, *agent.continuous, *(agent.follows or {})]
        faults = [
            (callable(agent.step), "`step` is the length of its steps, and the method that takes one is `advance`"),
            (self.has_rates and _defines(agent, "advance"), "it has both `rates` and `advance`"),
            (self.has_rates and agent.step is not None, "it has both `rates` and a `step`"),
            (self.has_rates and not agent.states, "it has `rates` and no `states`"),
            (not (self.has_rates or self.has_settle or _defines(agent, "advance")), "it needs `advance` or `rates`"),
            (
                not self.has_rates and (self.has_restart or _defines(agent, "switches")),
                "`switches` and `restart` need `rates`",
            ),
            (_defines(agent, "snapshot") != _defines(agent, "restore"), "`snapshot` and `restore` need each other"),
            *((names.count(name) > 1, f"it has two actuators called `{name}`") for name in names),
            *((hasattr(Agent, name), f"an actuator cannot be called `{name}`") for name in names),
            *((name not in names, f"it has no actuator `{name}`") for name in mentioned),
        ]
        for is_so, fault in faults:
            if is_so:
                raise TypeError(fault)

    def _actuator(self, name: str, declared: Any, is_output: bool) -> Actuator:
        """What `__init__` has given the attribute takes the place of the declared value."""
        agent, carries_events = self.agent, isinstance(declared, Events)
        value = exact(declared.like if carries_events else declared)
        if not carries_events and hasattr(agent, name):
            own = getattr(agent, name)
            value = int(own) if type(value) is int else tuple(own) if type(value) is tuple else exact(own)
        setattr(agent, name, [] if carries_events else copy.copy(value))
        valued = [it for it, first in agent.inputs.items() if not isinstance(first, Events)]
        follows = valued if agent.follows is None else list(agent.follows.get(name, ()))
        is_settled = is_output and self.has_settle and not carries_events
        unit = agent.units.get(name, "")
        return Actuator(name, value, carries_events, unit, follows if is_settled else [], name in agent.continuous)


def exact(value: Any) -> object:
    """A value in the one Python type that stands for its type in a scene."""
    match value, getattr(value, "name", None):
        case bool() | np.bool_(), _:
            return bool(value)
        case numbers.Real(), _:
            return float(value)
        case str(), _:
            return value
        case _, "Int":
            return int(value.values[0])
        case _, "Quat":
            return tuple(float(value.fields[part]) for part in "wxyz")
    return np.array(value, dtype=float) if isinstance(value, Iterable) else value


def _defines(agent: Agent, method: str) -> bool:
    return getattr(type(agent), method) is not getattr(Agent, method)


@functools.lru_cache(maxsize=256)
def _parameters(init: Callable[..., None]) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(init).parameters.items())[1:])


@dataclass(frozen=True)
class Kind:
    """A class of agent, under the name by which scenes find it."""

    name: str
    cls: type[Agent]

    @classmethod
    def of(cls, agent_class: type[Agent], name: str | None = None) -> Kind:
        if not (isinstance(agent_class, type) and issubclass(agent_class, Agent)):
            raise TypeError(f"{agent_class!r} is no subclass of `spamsim.Agent`")
        return cls(name or agent_class.__name__, agent_class)

    @property
    def about(self) -> str:
        return (self.cls.__doc__ or "").strip().partition("\n")[0]

    @property
    def paths(self) -> list[str]:
        """The parameters that name files."""
        return [name for name, parameter in _parameters(self.cls.__init__).items() if _is_of(parameter, Path)]

    def make(self, given: dict[str, Any]) -> Declaration:
        """A scene's numbers are all reals, so a whole one becomes an `int` where the parameter is one."""
        parameters = _parameters(self.cls.__init__)
        takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters.values())
        for name, value in given.items():
            if name not in parameters:
                if takes_any:
                    continue
                near = "".join(f"; did you mean `{it}`?" for it in difflib.get_close_matches(name, parameters, 1))
                raise TypeError(f"`{self.name}` has no parameter `{name}`{near}")
            if _is_of(parameters[name], int):
                given[name] = _whole(value)
            elif _is_of(parameters[name], Path) and isinstance(value, str):
                given[name] = Path(value)
        return Declaration(self.cls(**given))


def _is_of(parameter: inspect.Parameter, cls: type) -> bool:
    """By its annotation, which may be a text, or else by its default."""
    if parameter.annotation is parameter.empty:
        return isinstance(parameter.default, cls)
    return re.search(rf"\b{cls.__name__}\b", str(parameter.annotation)) is not None


def _whole(value: object) -> object:
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


registered: dict[str, Kind] = {}

AgentClass = TypeVar("AgentClass", bound=type[Agent])


def register(cls: AgentClass, name: str | None = None) -> AgentClass:
    """Lets every scene have agents of this class, by its own name or by another. It serves as a decorator too."""
    kind = Kind.of(cls, name)
    registered[kind.name] = kind
    return cls
