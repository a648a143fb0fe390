"""Driving a run, FMUs, Ctrl-C, the page and the command."""

import asyncio
import pickle
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from tornado.websocket import websocket_connect

import spamsim
from spamsim import ron


def test_a_run_is_written_read_and_sent_to(lag):
    run = lag.start({"a.on": {"kick": {"set": {"x": "x + real(kick)"}}}})
    run.advance_to(0.7)
    assert (run.time, run["a.x"]) == (0.7, pytest.approx(np.exp(-1.4)))
    run["a.x"] = 0
    run.release("a.x")
    run.write("a.u", np.float32(2))
    run.send("a.kick", 5, at=1.1)
    run.advance_to(9)
    assert run.is_finished and not run.cycle()
    assert run["a.x"] == pytest.approx(2 - 2 * np.exp(-2.6) + 5 * np.exp(-1.8))
    assert run.frame().index.tolist() == sorted([0.7, *np.arange(9) / 4])
    for call, kind in [(lambda: run["a.y"], spamsim.SpamError), (lambda: run.write("a.u", "2"), TypeError)]:
        with pytest.raises(kind, match="`(a.u|y)`"):
            call()


def test_steps_that_are_summed_in_floats_give_the_unbroken_run(pid):
    run, time = pid.start({"clock.stop": 30}), 0.0
    while not run.is_finished:
        time += 0.05
        run.advance_to(time)
    assert_frame_equal(run.frame(), pid.run({"clock.stop": 30}), check_exact=True)


def test_a_snapshot_brings_back_its_state_and_its_rows_from_any_branch(pid):
    run = pid.start()
    run.advance_to(1)
    early = run.snapshot()
    run.advance_to(2)
    late = run.snapshot()
    run.restore(early)
    run.write("pid.wanted", 0, override=True)
    run.advance_to(3)
    assert abs(run["plant.x"]) < 1e-3
    run.restore(late)
    run.advance_to(3)
    assert_frame_equal(run.frame(), pid.run(), check_exact=True)


def test_a_checkpoint_passes_between_python_and_the_command(pid, spam, root):
    run = pid.start()
    run.advance_to(1)
    run.save("one.checkpoint")
    ran = spam(
        "run",
        root / "examples/pid.ron",
        "--resume",
        "one.checkpoint",
        "--set",
        "clock.stop=2",
        "--save",
        "two.checkpoint",
    )
    assert ran.returncode == 0, ran.stderr
    resumed = pid.start(resume="two.checkpoint")
    resumed.advance_to(3)
    assert_frame_equal(resumed.frame(), pid.run().loc[2:], check_exact=True)
    with pytest.raises(spamsim.SpamError, match="another scene"):
        pid.start({"pid.params.kp": 1}, resume="two.checkpoint")
    shutil.copy(root / "examples/pid.ron", "own.ron")
    with pytest.raises(spamsim.SpamError, match="it is the scene"):
        spamsim.load("own.ron").start().save("own.ron")


def test_an_fmu_goes_by_its_own_names_and_travels(spring_fmu):
    scene = pickle.loads(pickle.dumps(spamsim.load(spring_fmu)))
    frame = scene.run({"k": 4}, inputs={"u": 2})
    assert_allclose(frame["x"], 0.5 + 0.5 * np.cos(2 * frame.index), atol=1e-6)
    assert frame.attrs["units"]["x"] == "m" and scene.start()["x"] == 1


@pytest.mark.parametrize("quirk", [1, 2])
def test_an_fmu_that_exits_or_crashes_leaves_the_interpreter(spring_fmu, quirk):
    with pytest.raises(spamsim.RunError, match="its code has") as caught:
        spamsim.load(spring_fmu).run({"quirk": quirk, "quirk_at": 0.45})
    assert (caught.value.agent, len(caught.value.rows)) == ("spring", 6)


ENDLESS = """
import time, spamsim
from spamsim import ron

class Sleeper(spamsim.Agent):
    def advance(self, t, dt):
        time.sleep(1000 * t)

class Swing(spamsim.Agent):
    states = {{"x": 1, "v": 0}}
    def rates(self, t):
        return [self.v, -self.x]

swing = ron.Ode(states={{"x": {{"start": 1, "rate": "v"}}, "v": {{"rate": "-x"}}}})
scene = spamsim.Scene(clock={{"stop": 1e9, "step": {step}, "record_every": 1e8}}, agents={{"a": {agent}}})
print("ready")
try:
    scene.{call}
except KeyboardInterrupt as interrupt:
    print("interrupted", interrupt.rows is not None and len(interrupt.rows))
"""


@pytest.mark.parametrize(("agent", "step"), [("swing", 1), ("swing", 1e9), ("Sleeper()", 1), ("Swing()", 1e9)])
def test_ctrl_c_stops_a_run_and_keeps_its_rows(interrupted, agent, step):
    assert interrupted(ENDLESS.format(agent=agent, step=step, call="run()")) == "interrupted 1"


@pytest.mark.parametrize("agent", ["swing", "Sleeper()"])
def test_ctrl_c_stops_a_sweep(interrupted, agent):
    script = ENDLESS.format(
        agent=agent, step=1e9 if agent == "swing" else 1, call="sweep({'seed': range(50)}, workers=2)"
    )
    assert interrupted(script) == "interrupted False"


def test_ctrl_c_leaves_an_fmu_that_hangs(interrupted, spring_fmu):
    agent = f"ron.Fmu(file={str(spring_fmu)!r}, params={{'quirk': 4, 'quirk_at': 2}})"
    assert interrupted(ENDLESS.format(agent=agent, step=1, call="run()")) == "interrupted 1"


def test_the_page_is_served_beside_python_until_it_is_closed():
    steps = []

    class Counter(spamsim.Agent):
        def advance(self, t, dt):
            steps.append(t)

    async def watch(address):
        connection = await websocket_connect(f"ws{address.removeprefix('http')}socket")
        while len(steps) < 5:
            await connection.write_message('{"Watch": {}}')
            assert await asyncio.wait_for(connection.read_message(), 60)
        connection.close()

    scene = spamsim.Scene(clock={"step": 0.01}, agents={"c": Counter(), "v": ron.Variable})
    with scene.play(wait=False, browser=False, port=0) as page:
        assert b"<html" in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page.address).read()
        asyncio.run(watch(page.address))
    with pytest.raises(ConnectionRefusedError):
        for _ in range(10_000):
            socket.create_connection(("127.0.0.1", int(page.address.split("/")[2].rpartition(":")[2]))).close()


@pytest.mark.parametrize(
    "script",
    [
        """
class Slow(spamsim.Agent):
    def advance(self, t, dt):
        time.sleep(0.001)

scene = spamsim.Scene(clock={"stop": 1e6, "step": 1}, agents={"a": Slow()})
threading.Thread(target=scene.run, daemon=True).start()
time.sleep(0.2)
""",
        """
run = spamsim.load(sys.argv[1]).start()
if os.fork() == 0:
    sys.exit()
os.wait()
run.advance_to(1)
""",
    ],
)
def test_an_exit_is_clean_with_a_run_in_a_daemon_thread_or_in_a_fork(script, spring_fmu):
    whole = "import os, sys, threading, time, spamsim" + script
    ran = subprocess.run([sys.executable, "-c", whole, spring_fmu], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr


def test_a_script_plays_until_ctrl_c(interrupted, root):
    script = f"import spamsim\nprint('ready')\nspamsim.load({str(root / 'examples/pid.ron')!r}).play(browser=False, port=0)\nprint('ended')"
    assert interrupted(script) == "ended"


def test_the_installed_command_exports_an_fmu_that_needs_no_python(spam, lag):
    lag.save("lag.ron")
    assert spam("export", "lag.ron", "--out", "lag.fmu", "--inputs", "a.u").stderr == ""
    assert_allclose(spamsim.load("lag.fmu").run({"k": 3})["a.x"], lag.run({"k": 3})["a.x"], atol=1e-8)


def test_the_installed_command_says_how_to_get_zenoh(spam, root):
    for scene in (root / "examples/zenoh").glob("*.ron"):
        ran = spam("check", scene)
        assert (ran.returncode, ran.stderr.count("error")) == (2, 1), ran.stderr
        assert "no `Zenoh` agent" in ran.stderr and "--features zenoh" in ran.stderr


def test_a_script_can_be_a_command_that_knows_its_kinds(spam):
    Path("own.py").write_text("""
import spamsim

@spamsim.register
class Clock(spamsim.Agent):
    outputs = {"now": 0}
    def advance(self, t, dt):
        self.now = t + dt

spamsim.command()
""")
    Path("scene.ron").write_text('Scene(clock: (stop: 1, step: 1), agents: {"c": Clock})')
    ran = subprocess.run([sys.executable, "own.py", "run", "scene.ron"], capture_output=True, text=True, check=True)
    assert ran.stdout == "time,c.now\n0,0\n1,1\n"
    assert "no kind of agent `Clock`" in spam("run", "scene.ron").stderr
