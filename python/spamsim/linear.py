"""Linear models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import control


@dataclass(frozen=True, eq=False)
class LinearModel:
    """For deviations from an operating point: `dx/dt = A x + B u` and `y = C x + D u`.

    Attributes:
        dt: 0, or the step of a discrete model. The first equation then gives `x` one step later.
        states, inputs, outputs: Their names, in the order of the matrices.
        units: The unit of each that has one.
        point: The value of each at the operating point.
    """

    A: NDArray[np.float64]
    B: NDArray[np.float64]
    C: NDArray[np.float64]
    D: NDArray[np.float64]
    dt: float
    states: list[str]
    inputs: list[str]
    outputs: list[str]
    units: dict[str, str]
    point: dict[str, float]

    @classmethod
    def _of(cls, found: dict[str, Any]) -> LinearModel:
        states, inputs, outputs = ([name for name, _, _ in group] for group in found["quantities"])
        shapes = [(len(rows), len(columns)) for rows in (states, outputs) for columns in (states, inputs)]
        a, b, c, d = (np.array(it, float).reshape(shape) for it, shape in zip(found["matrices"], shapes, strict=True))
        quantities = [quantity for group in found["quantities"] for quantity in group]
        units = {name: unit for name, unit, _ in quantities if unit}
        return cls(a, b, c, d, found["dt"], states, inputs, outputs, units, {name: it for name, _, it in quantities})

    def to_control(self) -> control.StateSpace:
        """As python-control's `StateSpace`. That has no dots in its signals' names, so those become underscores."""
        try:
            import control
        except ImportError as error:
            raise ImportError("this needs python-control: pip install 'spamsim[control]'") from error

        groups = {"states": self.states, "inputs": self.inputs, "outputs": self.outputs}
        names = {role: [name.replace(".", "_") for name in group] for role, group in groups.items()}
        return control.ss(self.A, self.B, self.C, self.D, self.dt, **names)
