"""The examples, and the manual's page."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pandas.testing import assert_frame_equal

import spamsim


@pytest.fixture
def example(root):
    return lambda name: runpy.run_path(str(root / f"python/examples/{name}.py"))


def test_the_fit_recovers_the_motor_s_inertia_and_friction(example):
    fit = example("fit_motor")["main"]()
    for name, truth in {"inertia": 2.4e-4, "friction": 1.8e-3}.items():
        assert abs(fit.values[name] - truth) < 3 * fit.errors[name] < 0.015 * truth


def test_the_controller_holds_mujoco_s_arm_against_gravity_at_any_cycle_and_after_a_rewind(example, root):
    frame = example("mujoco_arm")["main"]()
    assert frame.iloc[-1].tolist() == pytest.approx([np.pi / 3, 2 * 9.81 * 0.5 * np.sin(np.pi / 3)], rel=1e-3)
    run = spamsim.load(root / "python/examples/arm.ron").start({"clock.step": 0.5, "clock.record_every": 0.02})
    run.advance_to(0.5)
    snapshot = run.snapshot()
    run.advance_to(2)
    run.restore(snapshot)
    run.advance_to(5)
    assert_frame_equal(run.frame(), frame, atol=1e-12, rtol=0)


def test_the_environment_passes_gymnasium_s_checker_and_can_be_controlled(example):
    found = example("gymnasium_pendulum")
    check_env(found["Upright"](), skip_render_check=True)
    assert found["episode"]((0, 0)) < 40 and found["episode"]((4, 1)) > 199


@pytest.mark.parametrize("page", ["python.md", "guides/python.md"])
def test_the_manual_s_code_prints_what_it_says(root, page):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)
    code, printed = ("".join(text for language, text in blocks if language == it) for it in ("python", "printed"))
    shutil.copy(root / "examples/pid.ron", "pid.ron")
    Path("manual.py").write_text(code)
    ran = subprocess.run([sys.executable, "manual.py"], capture_output=True, text=True, timeout=300, check=False)
    assert (ran.returncode, ran.stdout) == (0, printed), ran.stderr
