"""Recovers a motor's inertia and friction from its speed, as it is logged under a changing voltage.

The log is made here, from the motor's closed form and seeded noise.
"""

import numpy as np
import pandas as pd

import spamsim
from spamsim import ron

INERTIA, FRICTION = 2.4e-4, 1.8e-3
CONSTANT, RESISTANCE = 0.05, 1.2


def logged() -> pd.DataFrame:
    times = np.arange(400) / 200
    volts = np.repeat([12.0, 3.0, -6.0, 9.0], 100)
    damping = FRICTION + CONSTANT**2 / RESISTANCE
    speeds = [0.0]
    for volt in volts[:-1]:
        final = CONSTANT * volt / RESISTANCE / damping
        speeds.append(final + (speeds[-1] - final) * np.exp(-damping / INERTIA / 200))
    rpm = np.array(speeds) * 30 / np.pi + np.random.default_rng(1).normal(0, 10, len(times))
    log = pd.DataFrame({"volts": volts, "speed": rpm}, index=times)
    log.attrs["units"] = {"volts": "V", "speed": "rpm"}
    return log


def main() -> spamsim.Fit:
    motor = ron.Ode(
        inputs={"volts": 0},
        states={"speed": {"rate": "(constant * (volts - constant * speed) / resistance - friction * speed) / inertia"}},
        units={"volts": "V", "speed": "rad/s"},
    )
    scene = spamsim.Scene(
        params={"inertia": 1, "friction": 1, "constant": CONSTANT, "resistance": RESISTANCE},
        clock={"step": 0.1},
        agents={"motor": motor},
    )
    log = logged()
    return scene.fit(
        log,
        {"inertia": 1e-3, "friction": 1e-4},
        columns={"motor.speed": "speed"},
        inputs={"motor.volts": log["volts"]},
        hold=True,
    )


if __name__ == "__main__":
    print(main())
