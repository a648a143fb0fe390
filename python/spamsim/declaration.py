"""An agent's actuators and abilities, as the Rust part takes them."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .agent import Agent, Events


@dataclass(frozen=True)
class Abilities:
    has_equations: bool
    has_rates: bool
    has_settle: bool
    has_restart: bool
    switch_count: int
    tolerance: float | None
    takes_any_step: bool
    rewinds: bool


@dataclass(frozen=True)
class Actuator:
    name: str
    value: object
    carries_events: bool
    unit: str
    follows: list[str]
    is_continuous: bool


class Declaration:
    """Making it checks the agent, and gives that its actuators as attributes."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.has_rates, self.has_settle, self.has_restart = (
            _defines(agent, it) for it in ("rates", "settle", "restart")
        )
        self.step = None if agent.step is None else str(agent.step)
        self._check()
        self.inputs, self.states, self.outputs = (
            [self._actuator(name, declared, group is agent.outputs) for name, declared in group.items()]
            for group in (agent.inputs, agent.states, agent.outputs)
        )
        self.abilities = Abilities(
            has_equations=not _defines(agent, "advance") and agent.step is None,
            has_rates=self.has_rates,
            has_settle=self.has_settle,
            has_restart=self.has_restart,
            switch_count=len(agent.switches(0.0)),
            tolerance=agent.tolerance,
            takes_any_step=bool(agent.takes_any_step),
            rewinds=bool(agent.rewinds),
        )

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
        is_settled = is_output and (self.has_settle or self.has_rates) and not carries_events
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
