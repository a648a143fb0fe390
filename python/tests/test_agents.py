"""Agents in Python."""

import threading
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import spamsim
from spamsim import Agent, Events, Scene, ron


@dataclass
class Tank(Agent):
    area: float = 1.0
    inputs = {"inflow": 0}
    states = {"level": 0}
    units = {"level": "m"}
    step = "10 ms"

    def advance(self, t, dt):
        self.level += self.inflow / self.area * dt


class Cart(Agent):
    inputs = {"force": 0}
    states = {"x": 1, "v": 0}
    outputs = {"push": 0}

    def rates(self, t):
        return {"v": self.force, "x": self.v}

    def settle(self, t):
        self.push = -4 * self.x


def alone(agent, **clock):
    return Scene(clock={"stop": 2, "step": 0.5} | clock, agents={"a": agent})


def test_a_scene_names_a_kind_once_it_is_registered():
    scene = Scene.parse("""Scene(
        params: {"wide": 2},
        clock: (stop: 3, step: 1),
        agents: {"tank": Tank(area: "wide"), "tap": Variable(value: 4)},
        links: [(from: "tap.value", to: "tank.inflow", during: (0.25, 1.5))],
    )""")
    with pytest.raises(spamsim.SceneError, match="no kind of agent `Tank`"):
        scene.run()
    spamsim.register(Tank)
    assert_allclose(scene.run()["tank.level"], [0, 1.5, 2.5, 2.5])
    assert scene.run({"tank.area": 5})["tank.level"].iloc[-1] == pytest.approx(1)


@pytest.mark.parametrize("step", [0.013, 0.5, 2])
def test_equations_join_the_system_around_them(step):
    spring = ron.Ode(inputs={"x": 0}, outputs={"force": "-4 * x"})
    through_ode = alone(Cart(), step=step).add(agents={"s": spring}, links=[("a.x", "s.x"), ("s.force", "a.force")])
    for scene in (through_ode, alone(Cart(), step=step).add(links=[("a.push", "a.force")])):
        frame = scene.run()
        assert_allclose(frame[["a.x", "a.push"]], np.outer(np.cos(2 * frame.index), [1, -4]), atol=1e-7)
    assert_allclose(np.linalg.eigvals(through_ode.linearize("a.force", "a.x").A).imag, [2, -2], atol=1e-6)


class Doubler(Agent):
    inputs = {"u": 0}
    outputs = {"y": 0}

    def settle(self, t):
        self.y = 2 * self.u


class Settled(Agent):
    states = {"x": 1}
    outputs = {"y": 0}

    def settle(self, t):
        self.y = 2 * self.x

    def rates(self, t):
        return -self.y


class InOneGo(Agent):
    states = {"x": 1}
    outputs = {"y": 0}

    def rates(self, t):
        self.y = 2 * self.x
        return [-self.y]


class Approximate(Agent):
    inputs = {"u": 0}
    outputs = {"y": 2}
    continuous = ["y"]
    takes_any_step = True

    def advance(self, t, dt):
        self.y -= 2 * self.u * dt


def test_each_way_to_write_a_decay_gives_it_at_a_long_cycle():
    plant = {"p": ron.Ode(inputs={"u": 0}, states={"x": {"start": 1, "rate": "-u"}})}
    for scene, tolerance in [
        (alone(Doubler()).add(agents=plant, links=[("p.x", "a.u"), ("a.y", "p.u")]), 1e-8),
        (alone(Settled()), 1e-8),
        (alone(InOneGo()), 1e-8),
        (alone(Approximate()).add(links=[("a.y", "a.u")]), 1e-3),
    ]:
        frame = scene.run()
        assert_allclose(frame["a.y"], 2 * np.exp(-2 * frame.index), atol=tolerance)


def test_rows_at_other_times_change_no_step():
    class Euler(Agent):
        states = {"x": 1}

        def advance(self, t, dt):
            self.x -= self.x * dt

    assert alone(Euler()).run(times=[0.2, 0.7, 1, 3])["a.x"].tolist() == [1, 0.5, 0.25, 0.5**6]


def test_an_agent_in_a_scene_in_code_is_made_again_with_what_it_was_given():
    seen = []

    class Pid(Agent):
        def __init__(self, gains, shape, label, count, k=1.0):
            self.k = k
            seen.append(repr((gains, shape, label, count, k)))

        def advance(self, t, dt):
            pass

    agent = Pid(np.array([1.0, 5.0]), (2, 3), "k", count=3)
    agent.k = 0.1
    alone(agent).add(params={"k": 2}, agents={"built-in": ron.Pid(kp=1)}).check()
    assert seen[1] == seen[0].replace("1.0)", "0.1)")
    agent.other = 1
    with pytest.raises(TypeError, match="`other` must be one of its parameters"):
        alone(agent)
    with pytest.raises(ValueError, match="built in"):
        spamsim.register(Pid)


def test_stiff_equations_with_a_vector_state_are_solved():
    class Stiff(Agent):
        states = {"x": [1, 1]}

        def rates(self, t):
            return [np.array([-1, -1e6]) * (self.x - [0, self.x[0]])]

    assert_allclose(alone(Stiff()).run().iloc[-1], np.exp(-2) * np.array([1, 1 / (1 - 1e-6)]), rtol=1e-7)


def test_a_ball_bounces_at_its_switch_and_sends_an_event_that_another_counts():
    class Ball(Agent):
        states = {"h": 1, "v": 0}
        outputs = {"bounce": Events()}

        def rates(self, t):
            return [self.v, -2]

        def switches(self, t):
            return [self.h]

        def restart(self, t):
            if self.h <= 0 and self.v < 0:
                self.v *= -0.5
                self.bounce.append((t, self.v))

    class Log(Agent):
        inputs = {"hit": Events()}

        def __init__(self):
            self.hits = []

        def advance(self, t, dt):
            self.hits += self.hit

    run = alone(Ball(), stop=2.2, step=0.3).add(agents={"log": Log()}, links=[("a.bounce", "log.hit")]).start()
    run.advance_to(2.2)
    assert_allclose(run.agent("log").hits, [(1, 1), (2, 0.5)], atol=1e-8)
    assert run["a.h"] == pytest.approx(0.5 * 0.2 - 0.2**2)


def test_an_algebraic_loop_through_python_is_solved():
    class Cosine(Agent):
        inputs = {"u": 0}
        outputs = {"y": 0}

        def settle(self, t):
            self.y = np.cos(self.u)

    assert_allclose(alone(Cosine()).add(links=[("a.y", "a.u")]).run()["a.y"], 0.7390851332151607, atol=1e-8)


class Walker(Agent):
    outputs = {"sum": 0}
    step = 0.1

    def __init__(self):
        self.generator, self.past = np.random.default_rng(1), []
        self.note = self.append

    def append(self, value):
        self.past.append(value)

    def advance(self, t, dt):
        self.note(self.generator.normal())
        self.sum = sum(self.past)


def test_all_its_attributes_rewind_and_are_saved():
    scene = alone(Walker())
    run = scene.start()
    run.advance_to(1)
    snapshot, walker = run.snapshot(), run.agent("a")
    run.save("run.checkpoint")
    for _ in range(2):
        run.advance_to(2)
        assert_frame_equal(run.frame(), scene.run(), check_exact=True)
        run.restore(snapshot)
    assert run.agent("a") is walker and len(walker.past) == 10
    resumed = scene.start(resume="run.checkpoint")
    resumed.advance_to(2)
    assert resumed["a.sum"] == pytest.approx(np.random.default_rng(1).normal(size=20).sum())


def test_one_that_cannot_be_copied_says_what_to_do():
    class Locked(Agent):
        def __init__(self, rewinds=True):
            self.lock, self.rewinds = threading.Lock(), rewinds

        def advance(self, t, dt):
            pass

    with pytest.raises(spamsim.RunError, match="rewinds = False"):
        alone(Locked()).start().snapshot()
    with pytest.raises(spamsim.SpamError, match="`a` cannot rewind"):
        alone(Locked(rewinds=False)).start().snapshot()


@pytest.mark.parametrize("method", ["advance", "rates"])
def test_its_exception_comes_back_with_its_traceback_the_agent_the_time_and_the_rows(method):
    def fragile(self, t, dt=0):
        return [1 / (t < 1.2)]

    with pytest.raises(spamsim.RunError, match="ZeroDivisionError") as caught:
        alone(type("Fragile", (Agent,), {"states": {"x": 0}, method: fragile})(), step=0.4).run()
    error = caught.value
    assert (error.agent, error.time) == ("a", pytest.approx(1.2)) and error.rows.index[:3].tolist() == [0, 0.4, 0.8]
    assert traceback.extract_tb(error.__cause__.__traceback__)[-1].name == "fragile"


def test_parameters_arrive_as_their_annotations_ask():
    seen = {}

    @spamsim.register
    class Taker(Agent):
        def __init__(self, count: int, file: Path, size=2, **rest):
            seen.update(count=count, file=file, size=size, **rest)

        def advance(self, t, dt):
            pass

    Path("sub").mkdir()
    Path("sub/model.txt").write_text("")
    fields = 'count: 3, file: "model.txt", size: 4, real: 5, mode: Fast, none: None, map: {"a": [1, (b: true)]}'
    Scene.parse(f'Scene(clock: (step: 1), agents: {{"a": Taker({fields})}})', folder="sub").check()
    rest = {"real": 5.0, "mode": "Fast", "none": None, "map": {"a": [1.0, {"b": True}]}}
    assert repr(seen) == repr({"count": 3, "file": Path("sub/model.txt").absolute(), "size": 4} | rest)


def step(self, t, dt):
    pass


@pytest.mark.parametrize(
    ("members", "kind", "says"),
    [
        ({"step": step}, spamsim.SceneError, "is `advance`"),
        ({"advance": step, "step": -1}, spamsim.SceneError, "`step`"),
        ({"advance": step, "inputs": {"u": 0}, "outputs": {"u": 0}}, spamsim.SceneError, "two actuators"),
        ({"advance": step, "outputs": {"y": object()}}, spamsim.SceneError, "`y`"),
        ({"advance": step, "units": {"z": "m"}}, spamsim.SceneError, "no actuator `z`"),
        ({"rates": lambda self, t: [1, 2], "states": {"x": 0}}, spamsim.RunError, "rates of `x`"),
        ({"rates": lambda self, t: [1], "states": {"x": "text"}}, spamsim.SceneError, "real or a vector"),
        (
            {"advance": lambda self, t, dt: setattr(self, "y", None), "outputs": {"y": 0}},
            spamsim.RunError,
            "`y` must be",
        ),
        (
            {"advance": lambda self, t, dt: setattr(self, "y", [1]), "outputs": {"y": [0, 0]}},
            spamsim.RunError,
            "`y` must be",
        ),
        ({"advance": lambda self, t, dt: setattr(self, "y", np.nan), "outputs": {"y": 0}}, spamsim.RunError, "`y`"),
        ({"advance": lambda self, t, dt: alone(type(self)()).run()}, spamsim.RunError, "16 deep"),
        ({"advance": lambda self, t, dt: exit(3)}, SystemExit, "3"),
    ],
)
def test_a_bad_agent_gets_an_exception_and_ends_no_interpreter(members, kind, says):
    with pytest.raises(kind, match=says):
        alone(type("Bad", (Agent,), members)()).run()


def test_a_bad_parameter_is_named_at_its_place():
    class Ratio(Agent):
        def __init__(self, divisor=1):
            self.ratio = 1 / divisor

        advance = step

    with pytest.raises(spamsim.SceneError, match="(?s)ZeroDivisionError.*<scene>:5") as caught:
        alone(Ratio()).run({"a.divisor": 0})
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(spamsim.SceneError, match="did you mean `area`"):
        alone(Tank()).run({"a.aera": 2})


def test_an_agent_that_uses_its_own_run_is_refused():
    class Meddler(Agent):
        def advance(self, t, dt):
            run.advance_to(2)

    run = alone(Meddler()).start()
    with pytest.raises(spamsim.RunError, match="busy"):
        run.cycle()
