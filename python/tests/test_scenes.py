"""Loading, building, running and saving."""

import io
import pickle
import shutil
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import spamsim
from spamsim import Scene, ron


def test_a_frame_has_the_command_s_bits_and_the_units(pid, spam, root):
    frame = pid.run(set={"pid.params.kp": 80})
    written = spam("run", root / "examples/pid.ron", "--set", "pid.params.kp=80").stdout
    assert_frame_equal(
        frame, pd.read_csv(io.StringIO(written), dtype=str).astype(float).set_index("time"), check_exact=True
    )
    assert frame.attrs["units"] == {"time": "s", "pid.wanted": "m", "plant.x": "m", "pid.force": "N"}
    assert not frame.equals(pid.run())


def test_each_type_gets_its_own_columns():
    values = {"n": ron.Int(2**53 + 1), "on": True, "say": 'a "b"\n\\', "v": np.array([1, 2]), "m": np.eye(2)}
    frame = Scene(
        clock={"stop": 1, "step": 1}, agents={name: ron.Variable(value=it) for name, it in values.items()}
    ).run()
    last = {name: frame[name].iloc[-1] for name in frame}
    assert (last["n.value"], last["say.value"], last["v.value[1]"], last["m.value[1][1]"]) == (
        2**53 + 1,
        values["say"],
        2,
        1,
    )
    assert (frame["on.value"].dtype, frame["n.value"].dtype) == (bool, np.int64)


def test_a_scene_from_code_is_saved_as_ron_that_the_command_runs_from_anywhere(spam):
    Path("data").mkdir()
    Path("data/log.csv").write_text("time,u\n0,0\n2,4\n")
    scene = Scene(
        clock={"stop": 2, "step": "500 ms"},
        agents={
            "log": ron.Table(file="data/log.csv", columns={"u": "Real"}),
            "k": ron.Keyframes(keys=pd.Series([1.0, 2.0], [0, 1]), curve="Step"),
            "sum": ron.Variable,
        },
        links=[("log.u", "sum.value"), ron.link("k.value", "sum.value", map="10 * x", during=(0, np.inf))],
        stewards={"sum.value": {"resolve": "Sum"}},
        record=["sum.value"],
    )
    Path("elsewhere").mkdir()
    scene.set({"k.curve": "Linear"}).save("elsewhere/scene.ron")
    assert scene.run()["sum.value"].tolist() == [10, 11, 22, 23, 24]
    assert spam("run", "elsewhere/scene.ron").stdout == "time,sum.value\n0,10\n0.5,16\n1,22\n1.5,23\n2,24\n"
    assert '"../data/log.csv"' in Path("elsewhere/scene.ron").read_text()


def test_a_loaded_scene_is_saved_with_its_comments_and_its_changes(pid, root):
    dial = {"agents": {"dial": ron.Variable(unit="mm")}, "links": [("plant.x", "dial.value")], "record": ["dial.value"]}
    changed = pid.set({"pid.params.kp": 80.5}).add(**dial)
    changed.save("tuned.ron")
    before, after = (root / "examples/pid.ron").read_text().splitlines(), Path("tuned.ron").read_text().splitlines()
    assert len(set(before) - set(after)) == 2 and len(set(after) - set(before)) == 4
    frame = spamsim.load("tuned.ron").run()
    assert_frame_equal(frame, changed.run(), check_exact=True)
    assert_allclose(frame["dial.value"], 1000 * frame["plant.x"])


@pytest.mark.parametrize(
    "inputs",
    [
        {"a.u": ([0, 4], [0, 4])},
        {"a.u": pd.Series([0, np.nan, 4], [0, 1, 4])},
        {"a.u": pd.Series([0, 4], pd.to_datetime(["2024-01-01 10:00:00", "2024-01-01 10:00:04"], utc=True))},
        pd.DataFrame({"a.u": [0, 4]}, pd.to_timedelta([0, 4], "s")),
        pd.DataFrame({"time": [0, 4], "a.u": [0, 4]}),
    ],
)
def test_inputs_come_from_arrays_and_frames_and_take_the_place_of_links(lag, inputs):
    linked = lag.add(agents={"other": ron.Variable(value=7)}, links=[("other.value", "a.u")])
    frame = linked.run(inputs=inputs)
    assert list(frame) == ["a.x", "other.value"]
    assert_allclose(frame["a.x"], frame.index - 0.5 + 1.5 * np.exp(-2 * frame.index), atol=1e-8)


def test_an_input_can_hold_or_be_constant_and_is_converted_from_its_unit(lag):
    Path("log.csv").write_text("time_ms;u (mm);v\n0;500;1\n1000;0;\n1000;0;2\n")
    log = spamsim.read_table("log.csv")
    assert log.index.tolist() == [0, 1, 1] and log["v"].isna().tolist() == [False, False, True]
    held = lag.run(inputs={"a.u": log["u"]}, hold=True, times=[1, 1.3])["a.x"]
    assert_allclose(held, (0.5 + 0.5 * np.exp(-2)) * np.exp([0, -0.6]), atol=1e-8)
    assert_allclose(lag.run(inputs={"a.u": 1})["a.x"], 1)


def test_inputs_get_the_types_of_their_actuators():
    agents = {"n": ron.Variable(value=ron.Int(0)), "on": ron.Variable(value=False), "v": ron.Variable(value=[0, 0])}
    inputs = {"n.value": ([0, 1], [3, 4]), "on.value": ([0, 1], [1, 0]), "v.value": ([0, 1], [[0, 2], [4, 0]])}
    frame = Scene(clock={"stop": 1, "step": 0.5}, agents=agents).run(inputs=inputs)
    assert frame.loc[0.5].tolist() == [3, True, 2, 1]


@pytest.mark.parametrize(
    ("call", "kind", "says"),
    [
        (lambda _: spamsim.load("nowhere.ron"), spamsim.SceneError, "nowhere.ron"),
        (lambda _: Scene.parse("Scene(clock: (step: 1),\nagents: {1})"), spamsim.SceneError, "<scene>:2:"),
        (lambda it: it.run({"a.states.x.rate": "-y"}), spamsim.SceneError, "(?s)`y`.*--set"),
        (lambda it: it.run({"kk": 1}), spamsim.SceneError, "`kk`"),
        (lambda it: it.run({"k": object()}), TypeError, "cannot hold"),
        (lambda it: it.run({"k": np.nan}), spamsim.SceneError, "NaN"),
        (lambda it: it.run({"clock.stop": np.inf}), spamsim.SpamError, "no stop"),
        (lambda it: it.run({"clock.stop": 1e12}), MemoryError, "cells at most"),
        (lambda it: it.run(inputs={"a.u": pd.Series([1, 2])}), ValueError, "only counts the rows"),
        (lambda it: it.run(times=[2, 0.5]), spamsim.SpamError, "already"),
        (lambda it: it.run(inputs={"a.v": 1}), spamsim.SceneError, "`v`"),
        (lambda it: it.run(inputs={"a.u": ([1, 0], [1, 2])}), ValueError, "times that rise"),
        (lambda it: it.run(inputs=pd.DataFrame({"a.u": [1, 2]})), ValueError, "only counts the rows"),
        (lambda it: it.save("scene.csv"), spamsim.SpamError, ".ron"),
    ],
)
def test_a_mistake_is_an_exception_with_its_cause(lag, call, kind, says):
    with pytest.raises(kind, match=says):
        call(lag)
    assert not list(Path().iterdir())


def test_a_failure_has_the_agent_the_time_and_the_rows_so_far(lag):
    with pytest.raises(spamsim.RunError, match="sqrt") as caught:
        lag.run({"a.states.x.rate": "sqrt(1.1 - t)"})
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.agent, error.time, error.rows.index[-1]) == ("a", pytest.approx(1.1, abs=1e-6), 1)


def test_a_warning_is_python_s_and_points_at_the_caller(lag):
    with pytest.warns(spamsim.SpamWarning, match="at_start") as caught:
        lag.run({"a.events": {"high": {"when": "x > 0"}}})
    assert [it.filename for it in caught] == [__file__]


def test_a_million_rows_make_no_object_for_each_and_leave_the_gil_to_others(lag):
    lag.run()
    tracemalloc.start()
    frame = lag.run({"clock.record_every": 2e-6})
    assert len(frame) == 1_000_001 and tracemalloc.get_traced_memory()[1] < 1_000_000
    tracemalloc.stop()

    # This thread can find the run busy only if it gets the GIL meanwhile.
    run, seen = lag.start({"clock.stop": 1e5}), []
    driver = threading.Thread(target=run.advance_to, args=[1e5])
    driver.start()
    while driver.is_alive() and not seen:
        try:
            run["a.x"]
        except spamsim.SpamError as error:
            seen.append(str(error))
    driver.join()
    assert "busy" in seen[0]


def test_threads_that_only_read_do_not_find_each_other_busy(lag):
    run = lag.start()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: run["a.x"], range(20_000))) == {run["a.x"]}


def test_a_scene_is_pickled_with_its_files():
    for name, text in {
        "study/scenes/outer.ron": 'Scene(clock: (stop: 1, step: 1), agents: {"in": Scene(file: "../parts/inner.ron")})',
        "study/parts/inner.ron": 'Scene(clock: (step: 1), agents: {"log": Table(file: "log.csv")})',
        "study/parts/log.csv": "time,u\n0,3\n1,5\n",
        "study/parts/secret.txt": "unread",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    packed = pickle.dumps(spamsim.load("study/scenes/outer.ron"))
    shutil.rmtree("study")
    assert b"unread" not in packed and pickle.loads(packed).run()["in.log.u"].tolist() == [3, 5]


def test_the_linear_model_is_python_control_s(lag, pid):
    linear = lag.linearize(inputs=["a.u"], outputs=["a.x"], steady=True)
    assert [it.tolist() for it in (linear.A, linear.B, linear.C, linear.D)] == [[[-2]], [[2]], [[1]], [[0]]]
    assert (linear.point["a.x"], linear.units["a.u"]) == (pytest.approx(0, abs=1e-12), "m")
    assert linear.to_control()(2j) == pytest.approx(1 / (1 + 1j))
    with pytest.warns(spamsim.SpamWarning, match="Padé"):
        loop = pid.linearize("pid.wanted", "plant.x").to_control()
    assert (loop.dt, loop.dcgain()) == (0.01, pytest.approx(1))
