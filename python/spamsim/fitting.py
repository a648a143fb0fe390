"""Fitting parameters to measurements."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .errors import RunError, SceneError, SpamError, warn
from .frames import Input, Rows, frame
from .source import Source

if TYPE_CHECKING:
    import pandas as pd

# Of a central difference, relative to the parameter. It lies well above a solver's error.
DIFFERENCE_STEP = 1e-4
# A direction in which the residuals change by less than this share of the strongest is not determined.
RANK = 1e-6


@dataclass(frozen=True)
class Fit:
    """What `Scene.fit` has found.

    Attributes:
        values: Each path's best value. `scene.run(set=fit.values)` uses them.
        errors: Their standard errors, if the noise is independent from sample to sample. One that the measurements do
            not determine is infinite.
        covariance: Of the values.
        frame: The model at the measurements' times, in the scene's units.
        residuals: The measurements less that.
    """

    values: dict[str, float]
    errors: dict[str, float]
    covariance: pd.DataFrame
    frame: pd.DataFrame
    residuals: pd.DataFrame

    def __repr__(self) -> str:
        return "\n".join(f"{path} = {value:.6g} ± {self.errors[path]:.2g}" for path, value in self.values.items())


class _Problem:
    """Its unknowns are the parameters as shares of their guesses."""

    def __init__(self, source: Source, measured: pd.DataFrame, guesses: Mapping[str, float], inputs: Sequence[Input]):
        self.names, self.paths, self.inputs = list(map(str, measured.columns)), list(guesses), inputs
        self.scales = np.array([abs(guess) or 1.0 for guess in guesses.values()])
        self.start = np.array(list(guesses.values())) / self.scales
        order = np.argsort(measured.index, kind="stable")
        self.times = measured.index.to_numpy()[order]
        # From each column's unit to the scene's.
        self.factors = np.ones(len(self.names))
        actuators = {source.parsed.full_name(name.partition("[")[0]): None for name in self.names}
        self.source = source.changed({"clock.stop": math.inf, "clock.record_every": None, "record": list(actuators)})
        first, units = self.model(self.start), measured.attrs.get("units", {})
        self.units = first.units
        self.measured = np.array(measured.to_numpy(dtype=float, na_value=np.nan)[order])
        for place, name in enumerate(self.names):
            if name not in first.columns:
                raise SpamError(f"`{name}` is not a single number; the scene has {', '.join(first.columns)}")
            if name in units and name in first.units:
                self.factors[place], offset = _native.conversion(units[name], first.units[name])
                self.measured[:, place] = self.factors[place] * self.measured[:, place] + offset
        self.is_present = np.isfinite(self.measured)

    def values(self, unknowns: NDArray[np.float64]) -> dict[str, float]:
        return dict(zip(self.paths, (unknowns * self.scales).tolist(), strict=True))

    def model(self, unknowns: NDArray[np.float64], *, warns: bool = False) -> Rows:
        outcome = self.source.changed(self.values(unknowns)).run(self.inputs, times=self.times.tolist())
        if outcome.error:
            raise outcome.error
        if len(outcome.rows.times) < len(self.times):
            raise RunError(f"the run has ended before {self.times[len(outcome.rows.times)]} s, where a measurement is")
        warn(outcome.warnings if warns else [])
        return outcome.rows

    def misses(self, rows: Rows) -> NDArray[np.float64]:
        return np.asarray(self.measured - np.column_stack([rows.columns[name] for name in self.names]))

    def residuals(self, unknowns: NDArray[np.float64], deviations: NDArray[np.float64]) -> NDArray[np.float64]:
        """A run that fails is infinitely bad, so the search takes a shorter step."""
        try:
            return np.asarray((self.misses(self.model(unknowns)) / deviations)[self.is_present])
        except (RunError, SceneError):
            return np.full(self.is_present.sum(), np.inf)


def fit(
    source: Source,
    measured: pd.DataFrame,
    guesses: Mapping[str, float],
    inputs: Sequence[Input],
    bounds: Mapping[str, tuple[float, float]],
    deviations: Mapping[str, float] | None,
) -> Fit:
    """See `Scene.fit`. `measured` is indexed by seconds."""
    import pandas as pd

    try:
        from scipy.optimize import least_squares
    except ImportError as error:
        raise ImportError("fitting needs SciPy: pip install 'spamsim[fit]'") from error

    if unknown := set(bounds) - set(guesses):
        raise ValueError(f"`{unknown.pop()}` has bounds and no guess")
    problem = _Problem(source, measured, guesses, inputs)
    freedom = int(problem.is_present.sum()) - len(guesses)
    if freedom <= 0 or not guesses or not problem.is_present.any(axis=0).all():
        raise ValueError("a fit needs a parameter, more measurements than parameters, and some in each column")
    low, high = np.array([bounds.get(path, (-np.inf, np.inf)) for path in guesses]).T / problem.scales

    def search(start: NDArray[np.float64], sizes: NDArray[np.float64]) -> Any:
        options: dict[str, Any] = {"jac": "3-point", "x_scale": "jac", "diff_step": DIFFERENCE_STEP, "args": (sizes,)}
        return least_squares(problem.residuals, start, bounds=(low, high), **options)

    if deviations:
        if set(deviations) != set(problem.names) or min(deviations.values()) <= 0:
            raise ValueError(f"`deviations` needs a number above zero for each of {', '.join(problem.names)}")
        sizes = problem.factors * [deviations[name] for name in problem.names]
    else:
        spreads = np.nanstd(problem.measured, axis=0)
        sizes = np.where(spreads > 0, spreads, 1.0)
    found = search(problem.start, sizes)
    if not deviations and len(problem.names) > 1:
        # Each column then counts by its own noise, which the first search has shown.
        noise = np.sqrt(np.nanmean(problem.misses(problem.model(found.x)) ** 2, axis=0))
        found = search(found.x, np.maximum(noise, RANK * sizes))
    if not found.success:
        warn([f"the fit has not converged: {found.message}"])

    variance = 1.0 if deviations else 2 * found.cost / freedom
    covariance = _inverse(found.jac, variance) * np.outer(problem.scales, problem.scales)
    errors = dict(zip(problem.paths, np.sqrt(np.diag(covariance)).tolist(), strict=True))
    warn(f"the measurements do not determine `{path}`" for path, error in errors.items() if math.isinf(error))
    best = problem.model(found.x, warns=True)
    residuals = frame(problem.times, dict(zip(problem.names, problem.misses(best).T, strict=True)), problem.units)
    return Fit(
        problem.values(found.x), errors, pd.DataFrame(covariance, problem.paths, problem.paths), best.frame(), residuals
    )


def _inverse(jacobian: NDArray[np.float64], variance: float) -> NDArray[np.float64]:
    """`variance · (JᵀJ)⁻¹`, with an infinite variance for each parameter that can change with no effect."""
    norms = np.linalg.norm(jacobian, axis=0)
    norms = np.where(norms > 0, norms, 1.0)
    _, strengths, directions = np.linalg.svd(jacobian / norms, full_matrices=False)
    is_seen = strengths > RANK * strengths[0]
    inverse = (
        variance * (directions[is_seen].T / strengths[is_seen] ** 2) @ directions[is_seen] / np.outer(norms, norms)
    )
    is_free = (np.abs(directions[~is_seen]) > 1e-3).any(axis=0)
    inverse[is_free, is_free] = np.inf
    return np.asarray(inverse)
