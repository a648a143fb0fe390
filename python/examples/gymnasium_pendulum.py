"""A scene as a Gymnasium environment: keep a pendulum upright in a gusty wind."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import spamsim

SCENE = spamsim.Scene.parse("""Scene(
    params: {"lean": 0},
    clock: (stop: 10, step: 0.05, stop_when: "abs(pole.angle) > 1"),
    agents: {
        "wind": Noise(step: 0.5, deviation: 0.3, curve: Smooth),
        "pole": Ode(
            inputs: {"torque": 0, "wind": 0},
            states: {"angle": (start: "lean", rate: "speed"), "speed": (rate: "9.81 * sin(angle) + torque + wind")},
        ),
    },
    links: [(from: "wind.y", to: "pole.wind")],
    record: [],
)""")

Vector = NDArray[np.float32]


class Upright(gym.Env[Vector, Vector]):
    """It sees the angle and the speed, and gives up to 8 N·m."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(np.array([-2, -20], np.float32), np.array([2, 20], np.float32))
        self.action_space = gym.spaces.Box(-1, 1, shape=(1,))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.run = SCENE.start({"seed": self.np_random.integers(2**32), "lean": self.np_random.uniform(-0.3, 0.3)})
        return self.observation(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        self.run["pole.torque"] = 8 * action[0]
        self.run.cycle()
        has_fallen = self.run.is_finished and self.run.time < 10
        reward = 1 - self.run["pole.angle"] ** 2
        return self.observation(), reward, has_fallen, self.run.is_finished and not has_fallen, {}

    def observation(self) -> Vector:
        return np.array([self.run["pole.angle"], self.run["pole.speed"]], np.float32)


def episode(gains: tuple[float, float]) -> float:
    """The sum of the rewards under a linear controller."""
    environment = Upright()
    (seen, _), total, is_over = environment.reset(seed=1), 0.0, False
    while not is_over:
        action = np.clip([-np.dot(gains, seen)], -1, 1).astype(np.float32)
        seen, reward, has_fallen, is_at_stop, _ = environment.step(action)
        total, is_over = total + reward, has_fallen or is_at_stop
    return total


if __name__ == "__main__":
    print(f"left alone: {episode((0, 0)):.1f}, controlled: {episode((4, 1)):.1f}")
