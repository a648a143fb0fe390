"""Agents in Python."""

from __future__ import annotations

import copy
import io
import pickle
from abc import ABCMeta
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Events:
    """Stands for the first value of an input or an output that carries events. Their values are of the type of `like`.

    The attribute is a list of pairs of a time and a value: those that have come, or those to send.
    """

    like: object = 0.0


@dataclass(frozen=True)
class Origin:
    """How an agent was made, and the attributes that it had then."""

    values: tuple[object, ...]
    parameters: dict[str, object]
    attributes: dict[str, object]


class _NotingOrigin(ABCMeta):
    def __call__(cls, /, *values: object, **parameters: object) -> Any:
        agent = super().__call__(*values, **parameters)
        object.__setattr__(agent, "_origin", Origin(values, parameters, agent._attributes()))
        return agent


class Agent(metaclass=_NotingOrigin):
    """A simulator in Python. Its parameters in a scene are those of its `__init__`.

    Each actuator is an attribute of its name. Define `advance` for an agent that takes steps, or `rates` for one with
    differential equations. One with only `settle` is a function of its inputs. The settings below may be those of the class, or be set in `__init__`.

    Attributes:
        inputs: Maps each name to its value while nothing writes it. A number is a real, a list a vector, and `ron.Int(3)`
            an integer.
        states: Likewise, with first values. The agent advances them, and a link may overwrite them.
        outputs: Likewise. Only the agent writes them.
        units: Maps names to their units.
        step: The length of its steps, in seconds or like "10 ms". With none, it takes one for each cycle.
        takes_any_step: With no `step`: whether `advance` only approximates a continuous model, and is better for shorter
            steps. A loop then shortens them until holding the inputs does no harm.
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
    takes_any_step: bool = False
    continuous: Sequence[str] = ()
    follows: Mapping[str, Sequence[str]] | None = None
    tolerance: float | None = None
    rewinds: bool = True

    __slots__ = ("__dict__", "__weakref__", "_origin")
    _origin: Origin

    def __init__(self) -> None:
        """It has no parameters."""

    def advance(self, t: float, dt: float) -> None:
        """Takes the states and the outputs from `t` to `t + dt`. The inputs hold."""

    def rates(self, t: float) -> Any:
        """Gives the rate of each state: a list in the order of `states`, a dictionary, or for one state just its rate.

        The solver calls it at any point that it tries, so it must change nothing but outputs.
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

    def _attributes(self) -> dict[str, Any]:
        slots = {name for cls in type(self).__mro__ for name in vars(cls).get("__slots__", ())} - {*Agent.__slots__}
        return vars(self) | {name: getattr(self, name) for name in slots if hasattr(self, name)}

    def _rest(self) -> dict[str, Any]:
        actuators = {*self.inputs, *self.states, *self.outputs}
        return {name: value for name, value in self._attributes().items() if name not in actuators}

    def _save(self) -> bytes:
        """What refers to the agent, as its bound methods do, will refer to the one that loads this."""
        agent, saved = self, io.BytesIO()

        class Pickler(pickle.Pickler):
            def persistent_id(self, it: object) -> str | None:
                return "self" if it is agent else None

        Pickler(saved).dump(self.snapshot())
        return saved.getvalue()

    def _load(self, saved: bytes) -> None:
        agent = self

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, _: object) -> Agent:
                return agent

        self.restore(Unpickler(io.BytesIO(saved)).load())
