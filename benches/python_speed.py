"""The Python package beside Rust, python-control and PathSim. It fails if their results differ.

Each time is the best of several, and each ratio comes from one run of this script.
"""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import control
import numpy as np
from numpy.typing import NDArray
from pathsim import Connection, Simulation, blocks, solvers

import spamsim
from spamsim import ron

ROOT = Path(__file__).parents[1]
PID = ROOT / "examples/pid.ron"
GAINS = np.linspace(40, 160, 200)
# Of the example.
STEP, DELAY, KI, KD, STOP = 0.01, 0.007, 400, 14, 3
A, B, C = np.array([[0.0, 1], [-20, -2]]), np.array([[0.0], [1]]), np.array([[1.0, 0]])

Array = NDArray[np.float64]


def best(work: Callable[[], object], count: int = 7) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(count))


def beside_rust() -> None:
    command = [
        "cargo",
        "run",
        "--quiet",
        "--release",
        "--manifest-path",
        str(ROOT / "python/Cargo.toml"),
        "--example",
        "rust_run",
    ]
    cases: list[tuple[str, Path, dict[str, float]]] = [
        ("the PID example for 300 s", PID, {"clock.stop": 300}),
        ("the springs for 1,000 s", ROOT / "examples/springs.ron", {"clock.stop": 1000}),
        ("a million rows", PID, {"clock.record_every": 3e-6}),
    ]
    for name, path, values in cases:
        assignments, scene = [f"{key}={value}" for key, value in values.items()], spamsim.load(path)
        times = []
        for _ in range(3):
            printed = subprocess.run([*command, str(path), *assignments], check=True, stdout=subprocess.PIPE).stdout
            seconds, last = map(float, printed.split())
            times.append((seconds, best(partial(scene.run, values, threads=1))))
        assert last == scene.run(values).iloc[-1, -1]
        rust, python = np.min(times, axis=0)
        print(f"run(), {name}: {1e3 * python:.1f} ms, {python / rust:.2f} times Rust")


class Lag(spamsim.Agent):
    inputs = {"u": 1.0}
    states = {"x": 0.0}
    step = 1e-5
    u: float
    x: float

    def advance(self, t: float, dt: float) -> None:
        self.x += (self.u - self.x) * dt


def one_step() -> None:
    def by_hand() -> float:
        lag = Lag()
        lag.u, lag.x = 1.0, 0.0
        for _ in range(1_000_000):
            lag.advance(0.0, 1e-5)
        return lag.x

    for name, cycle in [("many to a cycle", 1.0), ("one to a cycle", 1e-5)]:
        clock = {"stop": 10, "step": cycle, "record_every": 10}
        scene = spamsim.Scene(
            clock=clock, agents={"a": Lag(), "one": ron.Variable(value=1)}, links=[("one.value", "a.u")]
        )
        assert abs(scene.run()["a.x"].iloc[-1] - by_hand()) < 1e-12
        print(f"one step of an agent, {name}: {best(scene.run, 3) - best(by_hand, 3):.2f} µs above its own code")


def by_python_control(kp: float) -> Array:
    """Exact: the plant is discretised by hand, with the late sample as a further state."""
    plant = control.ss(A, B, C, 0)
    whole, early = control.c2d(plant, STEP), control.c2d(plant, STEP - DELAY)
    a = np.block([[whole.A, np.zeros((2, 1))], [C @ early.A, 0]])
    sampled = control.ss(a, np.vstack([whole.B, C @ early.B]), [[1, 0, 0], [0, 0, 1]], 0, STEP)
    # Its states are the integral and the last sample, and its inputs what is wanted and what is seen.
    pid = control.ss([[1, 0], [0, 0]], [[STEP, -STEP], [0, 1]], [[KI, KD / STEP]], [[kp, -kp - KD / STEP]], STEP)
    loop = control.feedback(sampled * pid, np.array([[0, 0], [0, 1]]), sign=1)
    ticks = np.arange(round(STOP / STEP) + 1)
    response = control.forced_response(loop, ticks * STEP, [0.25 * (ticks >= 10), 0 * ticks])
    return np.asarray(response.outputs[0, ::5])


def by_pathsim(kp: float) -> Array:
    """The late sample is taken on a grid of its own, since PathSim's delay would interpolate."""
    tick, integral, last = 0, 0.0, 0.0

    def control_law(seen: float) -> float:
        nonlocal tick, integral, last
        error = 0.25 * (tick >= 10) - seen
        force = kp * error + KI * integral - KD * (seen - last) / STEP
        tick, integral, last = tick + 1, integral + error * STEP, seen
        return force

    plant, sensor = blocks.StateSpace(A, B, C, np.zeros((1, 1))), blocks.ZeroOrderHold(STEP, STEP - DELAY)
    pid, scope = blocks.Wrapper(control_law, STEP), blocks.Scope(sampling_period=5 * STEP)
    links = [Connection(plant, sensor, scope), Connection(sensor, pid), Connection(pid, plant)]
    Simulation([plant, sensor, pid, scope], links, Solver=solvers.RKCK54, dt=STEP, log=False).run(STOP + STEP)
    return np.asarray(scope.read()[1][0][: round(STOP / STEP / 5) + 1])


def study() -> None:
    scene = spamsim.load(PID)

    def by_spam(workers: int | None) -> Array:
        frame = scene.sweep({"pid.params.kp": GAINS}, workers=workers, progress=False)
        return frame["plant.x"].to_numpy().reshape(len(GAINS), -1)

    exact = np.array([by_python_control(kp) for kp in GAINS])
    own = best(lambda: by_spam(None))
    peers: list[tuple[str, Callable[[], Array], int]] = [
        ("SPAM", lambda: by_spam(None), 7),
        ("SPAM on one core", lambda: by_spam(1), 7),
        ("python-control", lambda: np.array([by_python_control(kp) for kp in GAINS]), 3),
        ("PathSim", lambda: np.array([by_pathsim(kp) for kp in GAINS]), 1),
    ]
    for name, work, count in peers:
        seconds = best(work, count)
        error = np.abs(work() - exact).max()
        assert error < 1e-8, f"{name} is off by {error}"
        print(
            f"200 sets of the PID example, {name}: {seconds:.3f} s, {seconds / own:.1f} times SPAM, off by {error:.0e} m"
        )


if __name__ == "__main__":
    beside_rust()
    one_step()
    study()
