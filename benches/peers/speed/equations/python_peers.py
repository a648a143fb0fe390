"""SciPy and PathSim on the module `model`, by several methods at each tolerance. A line has the time and the rows."""

import signal
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import model
import numpy as np
from pathsim import Simulation, solvers
from pathsim.blocks import ODE
from pathsim.events import ScheduleList
from scipy.integrate import solve_ivp

# A method gives up on tighter tolerances once a run takes this long.
MOST_SECONDS = 5
TIMES = model.STOP * np.arange(1, model.ROWS + 1) / model.ROWS


def rates(stretch: list[float], now: float, states: Any) -> Any:
    start, _, value, slope = stretch
    return model.rates(value + slope * (now - start), states)


def times_in(stretch: list[float]) -> Any:
    """The rows' times in a stretch, and its end."""
    return np.union1d(TIMES[(stretch[0] < TIMES) & (TIMES < stretch[1])], [stretch[1]])


def scipy_stretch(method: str, tolerance: float, stretch: list[float], states: Any) -> Any:
    band = {"lband": model.BAND, "uband": model.BAND} if model.BAND and method == "LSODA" else {}
    settings = {"method": method, "t_eval": times_in(stretch), "rtol": tolerance, "atol": 1e-3 * tolerance}
    return solve_ivp(partial(rates, stretch), stretch[:2], states, **settings, **band).y.T


def pathsim_stretch(method: str, tolerance: float, stretch: list[float], states: Any) -> Any:
    block = ODE(lambda y, _, now: np.array(rates(stretch, stretch[0] + now, y)), states)
    found: list[Any] = []
    times = list(times_in(stretch) - stretch[0])
    rows = ScheduleList(times, func_act=lambda _: found.append(block.engine.get().copy()))
    settings = {"tolerance_lte_rel": tolerance, "tolerance_lte_abs": 1e-3 * tolerance, "dt": 1e-6, "log": False}
    simulation = Simulation([block], [], [rows], Solver=getattr(solvers, method), **settings)
    simulation.run(1.001 * times[-1])
    return found


def run(advance: Callable[[list[float], Any], Any]) -> list[float]:
    states, rows = np.array(model.START), []
    for stretch in model.STRETCHES:
        found = advance(stretch, states)
        rows += [it[model.RECORDED] for now, it in zip(times_in(stretch), found, strict=True) if now in TIMES]
        states = found[-1]
    return rows


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    signal.signal(signal.SIGALRM, give_up)
    methods = [("SciPy", scipy_stretch, method) for method in ("LSODA", "DOP853")]
    methods += [("PathSim", pathsim_stretch, method) for method in ("RKDP87", "GEAR52A")]
    for name, advance, method in methods:
        for digits in range(4, 13):
            began = time.perf_counter()
            try:
                signal.alarm(MOST_SECONDS)
                rows = run(partial(advance, method, 10.0**-digits))
            except (TimeoutError, ArithmeticError, RuntimeError, ValueError):
                break
            finally:
                signal.alarm(0)
            print(name, time.perf_counter() - began, *rows)


if __name__ == "__main__":
    main()
