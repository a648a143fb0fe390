"""Sweeps and fits."""

import io
import os
import shutil
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize, stats

import spamsim
from spamsim import Scene, ron


def assert_decays(frame):
    assert_allclose(frame["a.x"], frame["first"] * np.exp(-frame["k"] * frame.index), atol=1e-8)


def test_a_grid_and_a_list_give_one_long_frame_as_the_command_does(lag, spam):
    grid = lag.sweep({"k": [1, 2, 3], "first": np.array([-1.0, 4.0])})
    assert list(grid) == ["run", "k", "first", "a.x", "error"] and grid.attrs["units"]["a.x"] == "m"
    assert_decays(grid)
    cases = grid.groupby("run").first()[["k", "first"]]
    assert cases.to_numpy().tolist() == [[1, -1], [1, 4], [2, -1], [2, 4], [3, -1], [3, 4]]
    assert_frame_equal(lag.sweep(cases), grid, check_exact=True)
    assert_frame_equal(lag.sweep(cases.to_dict("records"), workers=1), grid, check_exact=True)
    lag.save("lag.ron")
    written = spam("sweep", "lag.ron", "--vary", "k=1:3:3", "--vary", "first=-1,4").stdout
    assert pd.read_csv(io.StringIO(written), dtype=str)["a.x"].astype(float).tolist() == grid["a.x"].tolist()


def test_samples_follow_from_the_seed_alone(lag):
    draws = {"k": stats.norm(3, 0.5), "first": lambda generator: generator.uniform(1, 2)}
    frame = lag.sweep(draws, samples=300, seed=5)
    assert_decays(frame)
    assert (frame["k"].mean(), frame["k"].std()) == (pytest.approx(3, abs=0.12), pytest.approx(0.5, abs=0.1))
    turned = lag.sweep(dict(reversed(draws.items())), samples=40, seed=5, workers=7)
    assert_frame_equal(turned[list(frame)], frame[frame["run"] < 40], check_exact=True)
    assert lag.sweep(draws, samples=1, seed=6)["k"].iloc[0] != frame["k"].iloc[0]


def test_a_failed_run_is_reported_beside_the_others(lag):
    with pytest.warns(spamsim.SpamWarning, match="2 of 3 runs failed"):
        frame = lag.sweep({"a.states.x.rate": ["-y", "sqrt(1.1 - t)", "-x"]})
    runs = frame.groupby("run")
    assert runs.size().tolist() == [1, 5, 9] and frame["error"].isna().sum() == 9
    assert "`y`" in runs["error"].first()[0] and "sqrt" in runs["error"].first()[1]
    with pytest.raises(spamsim.SceneError, match="`kk`"):
        lag.sweep({"kk": [1, 2]})


def test_a_parameter_that_is_also_recorded_keeps_both_columns():
    scene = Scene(clock={"stop": 1, "step": 1}, agents={"v": ron.Variable(value=0)})
    assert list(scene.sweep({"v.value": [1, 2]})) == ["run", "v.value (set)", "v.value", "error"]


def test_the_bar_counts_the_runs(lag, capsys):
    lag.sweep({"k": range(7)}, progress=True)
    assert "/7" in capsys.readouterr().err


def test_an_fmu_that_crashes_spoils_only_its_own_run(spring_fmu):
    with pytest.warns(spamsim.SpamWarning, match="4 of 12"):
        frame = spamsim.load(spring_fmu).sweep({"k": [1, 4, 9, 16], "quirk": [0, 2, 0]}, set={"quirk_at": 0.45})
    whole = frame[frame["error"].isna()]
    assert len(whole) == 8 * 11
    assert_allclose(whole["x"], np.cos(np.sqrt(whole["k"]) * whole.index), atol=1e-6)


def test_agents_in_python_run_in_other_processes():
    class Where(spamsim.Agent):
        outputs = {"process": 0, "y": 0}

        def __init__(self, gain=1.0):
            self.gain = gain

        def advance(self, t, dt):
            self.process, self.y = os.getpid(), 1 / self.gain

    scene = Scene(clock={"stop": 1, "step": 1}, agents={"a": Where()})
    with pytest.warns(spamsim.SpamWarning, match="ZeroDivisionError"):
        last = scene.sweep({"a.gain": [1, 0, 4]}, workers=2).loc[1]
    assert last["a.y"].tolist() == [1, 0.25] and os.getpid() not in last["a.process"].tolist()


def test_a_process_that_dies_spoils_one_run_and_each_sweep_reads_the_files_anew():
    class Mortal(spamsim.Agent):
        outputs = {"count": ron.Int(2**53 + 1)}

        def __init__(self, number=0):
            self.number = number

        def advance(self, t, dt):
            if self.number == 3:
                os.kill(os.getpid(), signal.SIGKILL)

    scene = Scene(clock={"stop": 1, "step": 1}, agents={"a": Mortal(), "log": ron.Table(file="log.csv")})
    for value in (1, 2):
        Path("log.csv").write_text(f"time,u\n0,{value}\n1,{value}\n")
        with pytest.warns(spamsim.SpamWarning, match="1 of 600 runs failed.*Run 3: its process has died"):
            frame = scene.sweep({"a.number": range(600)}, workers=2).dropna(subset="a.count")
        assert set(frame["log.u"]) == {value} and set(frame["a.count"]) == {2**53 + 1}


def test_a_dask_cluster_that_cannot_see_the_files_and_loses_a_worker_gives_the_same_bits(tmp_path):
    from distributed import Client, LocalCluster

    hold = tmp_path / "hold"

    class Gate(spamsim.Agent):
        """It says where it is, and waits while there is a file."""

        def __init__(self, waits=False):
            self.waits = waits

        def advance(self, t, dt):
            while self.waits and hold.exists():
                (tmp_path / f"{os.getpid()}.waiting").touch()
                time.sleep(0.01)

    def kill_the_worker_that_waits():
        while not (waiting := list(tmp_path.glob("*.waiting"))):
            time.sleep(0.01)
        killed.append(int(waiting[0].stem))
        os.kill(killed[0], signal.SIGKILL)
        hold.unlink()

    Path("study").mkdir()
    Path("study/load.csv").write_text("time,u\n0,0\n2,3\n")
    plant = ron.TransferFunction(numerator=["k"], denominator=[1, 1])
    agents = {"load": ron.Table(file="load.csv"), "noise": ron.Noise(step=0.1), "plant": plant, "gate": Gate()}
    links = [("load.u", "plant.u"), ("noise.y", "plant.u")]
    stewards = {"plant.u": {"resolve": "Sum"}}
    scene = Scene(
        folder="study", params={"k": 1}, clock={"stop": 2, "step": 0.5}, agents=agents, links=links, stewards=stewards
    )
    cases = [{"k": 1 + run / 10, "seed": run, "gate.waits": run == 7} for run in range(24)]
    expected, killed = scene.sweep(cases, workers=1), []

    options = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        executor = client.get_executor()
        submit = executor.submit

        def submit_with_no_folder(*arguments):
            shutil.rmtree("study", ignore_errors=True)
            return submit(*arguments)

        executor.submit = submit_with_no_folder
        hold.touch()
        threading.Thread(target=kill_the_worker_that_waits, daemon=True).start()
        found = scene.sweep(cases, executor=executor)
    assert len(killed) == 1 and not Path("study").exists()
    assert_frame_equal(found, expected, check_exact=True)


def decay(times, k, first):
    return first * np.exp(-k * times)


def test_a_fit_has_the_values_and_the_errors_of_curve_fit(lag):
    generator = np.random.default_rng(2)
    times = np.sort(generator.uniform(0, 3, 60))
    values = decay(times, 1.5, 0.004) + generator.normal(0, 1e-4, 60)
    best, covariance = optimize.curve_fit(decay, times, values, [1, 0.01])
    lines = "".join(
        f"{time!r},{1000 * value!r},\n" for time, value in zip(times.tolist(), values.tolist(), strict=True)
    )
    Path("log.csv").write_text(f"Time (s),height (mm),note\n{lines}3.5,NaN,lost\n")
    fit = lag.fit("log.csv", {"k": 1, "first": 0.01}, columns={"a.x": "height"})
    assert_allclose(list(fit.values.values()), best, rtol=1e-5)
    assert_allclose(fit.covariance, covariance, rtol=1e-3)
    assert_allclose(fit.residuals["a.x"], values - decay(times, *best), atol=1e-8)

    measured = pd.DataFrame({"a.x": values}, times)
    known = lag.fit(measured, {"k": 1, "first": 0.01}, deviations={"a.x": 1e-4})
    assert_allclose(
        known.covariance, optimize.curve_fit(decay, times, values, best, np.full(60, 1e-4), True)[1], rtol=1e-3
    )
    assert lag.fit(measured, {"k": 1, "first": 0.01}, bounds={"k": (0, 1.2)}).values["k"] == pytest.approx(1.2)


def test_dates_count_from_one_instant_and_deviations_are_in_the_column_s_unit(lag):
    times = np.linspace(0, 2, 21)
    log = pd.DataFrame({"u": 1000.0 * (times >= 1)}, pd.Timestamp("2024-01-01") + pd.to_timedelta(times, "s"))
    log["x"] = 1000 * (decay(times, 0.8, 1) + (times >= 1) * (1 - decay(times - 1, 0.8, 1)))
    log.attrs["units"] = {"u": "mm", "x": "mm"}
    options = {"columns": {"a.x": "x"}, "inputs": {"a.u": log["u"]}, "hold": True, "deviations": {"a.x": 1}}
    fit = lag.fit(log.iloc[2:], {"k": 2}, **options)
    assert fit.values["k"] == pytest.approx(0.8, abs=1e-6) and 1e-4 < fit.errors["k"] < 1e-2


def test_what_the_measurements_do_not_determine_gets_an_infinite_error(lag):
    scene = lag.add(params={"p": 1, "q": 1}).set({"k": "p * q"})
    times = np.linspace(0, 2, 30)
    measured = pd.DataFrame({"a.x": decay(times, 3, 2) + np.random.default_rng(3).normal(0, 0.01, 30)}, times)
    with pytest.warns(spamsim.SpamWarning, match="do not determine"):
        fit = scene.fit(measured, {"p": 1, "q": 2, "first": 1})
    assert fit.errors["p"] == fit.errors["q"] == np.inf and fit.errors["first"] < 0.02
    assert fit.values["p"] * fit.values["q"] == pytest.approx(3, abs=0.1)
