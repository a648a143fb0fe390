"""A MuJoCo model as an agent: a PID controller from the scene lifts its arm, and holds it against gravity."""

from pathlib import Path

import mujoco
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import spamsim

ALL_OF_THE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


@spamsim.register
class Arm(spamsim.Agent):
    """The first joint and the first motor of a MuJoCo model."""

    inputs = {"torque": 0.0}
    outputs = {"angle": 0.0}
    units = {"torque": "N*m", "angle": "rad"}
    torque: float

    def __init__(self, file: Path) -> None:
        self.model = mujoco.MjModel.from_xml_path(str(file))
        self.data = mujoco.MjData(self.model)
        self.step = self.model.opt.timestep

    def advance(self, t: float, dt: float) -> None:
        self.data.ctrl[0] = self.torque
        mujoco.mj_step(self.model, self.data)
        self.angle = self.data.qpos[0]

    # A deep copy would do, but MuJoCo's own state is far smaller.
    def snapshot(self) -> NDArray[np.float64]:
        state = np.empty(mujoco.mj_stateSize(self.model, ALL_OF_THE_STATE))
        mujoco.mj_getState(self.model, self.data, state, ALL_OF_THE_STATE)
        return state

    def restore(self, state: NDArray[np.float64]) -> None:
        mujoco.mj_setState(self.model, self.data, state, ALL_OF_THE_STATE)


def main() -> pd.DataFrame:
    return spamsim.load(Path(__file__).with_name("arm.ron")).run()


if __name__ == "__main__":
    print(main().iloc[::50])
