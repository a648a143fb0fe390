"""The sets of parameters that a study runs."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .ron import Named

if TYPE_CHECKING:
    import pandas as pd

Cases: TypeAlias = "Mapping[str, Any] | Iterable[Mapping[str, Any]] | pd.DataFrame"

MOST_RUNS = 10_000_000


def expand(cases: Cases, samples: int | None, seed: int) -> list[dict[str, Any]]:
    """A dictionary for each run. In a grid the last path changes fastest, and each point gets the same samples."""
    given: Any = cases
    if not isinstance(given, Mapping):
        if samples is not None:
            raise ValueError("`samples` needs a mapping from paths to distributions")
        rows = given.to_dict("records") if hasattr(given, "columns") else given
        return _checked([dict(case) for case in itertools.islice(rows, MOST_RUNS + 1)])
    draws = {
        path: it for path, it in given.items() if hasattr(it, "rvs") or (callable(it) and not isinstance(it, Named))
    }
    axes = {path: _listed(path, values) for path, values in given.items() if path not in draws}
    if bool(draws) != (samples is not None):
        raise ValueError("a distribution and `samples` need each other")
    _check_count(math.prod(map(len, axes.values())) * (1 if samples is None else samples))
    drawn = [_draw(path, distribution, samples or 0, seed) for path, distribution in draws.items()]
    tails = list(zip(*drawn, strict=True)) if draws else [()]
    runs = itertools.product(itertools.product(*axes.values()), tails)
    return [dict(zip([*axes, *draws], point + tail, strict=True)) for point, tail in runs]


def _listed(path: str, values: Any) -> list[Any]:
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        raise TypeError(f"`{path}` needs a list of values or a distribution; give a single value in `set`")
    return list(itertools.islice(values, MOST_RUNS + 1))


def _draw(path: str, distribution: Any, count: int, seed: int) -> list[Any]:
    """Each path has a stream of its own, so no other path changes its values, and more samples only add to them."""
    generator = np.random.default_rng([seed, *hashlib.sha256(path.encode()).digest()[:8]])
    if hasattr(distribution, "rvs"):
        return [distribution.rvs(random_state=generator) for _ in range(count)]
    return [distribution(generator) for _ in range(count)]


def _checked(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    _check_count(len(cases))
    return cases


def _check_count(count: int) -> None:
    if not 0 < count <= MOST_RUNS:
        raise ValueError(f"a study must have from 1 to {MOST_RUNS} runs")
