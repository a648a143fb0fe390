//! `spam linearize`.

use nalgebra::{Complex, DMatrix};
use serde_json::Value as Json;

use super::*;

struct Model(Json);

impl Model {
    #[track_caller]
    fn of(scene: &str, flags: &str) -> Self {
        let outcome = Folder::with(scene).call("linearize", &Vec::from_iter(flags.split(' '))).succeeded();
        Self(serde_json::from_str(&outcome.out).unwrap())
    }

    fn matrix(&self, name: &str) -> Vec<Vec<f64>> {
        serde_json::from_value(self.0[name].clone()).unwrap()
    }

    fn field(&self, list: &str, field: &str) -> Vec<Json> {
        self.0[list].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    }

    /// The real and imaginary part of its gain at 0.3, 2 and 9 rad/s.
    fn response(&self) -> Vec<f64> {
        let [a, b, c, d] = ["A", "B", "C", "D"].map(|name| {
            let rows = self.matrix(name);
            DMatrix::from_fn(rows.len(), rows[0].len(), |row, column| Complex::from(rows[row][column]))
        });
        let step = self.0["dt"].as_f64().unwrap();
        let gain = |omega: f64| {
            let on_circle = Complex::new(libm::cos(omega * step), libm::sin(omega * step));
            let variable = if step == 0.0 { Complex::new(0.0, omega) } else { on_circle };
            (&c * (DMatrix::identity(a.nrows(), a.nrows()) * variable - &a).try_inverse().unwrap() * &b + &d)[0]
        };
        [0.3, 2.0, 9.0].map(gain).iter().flat_map(|it| [it.re, it.im]).collect()
    }
}

#[test]
fn closed_loops_have_python_control_s_frequency_responses() {
    #[rustfmt::skip]
    let cases = [
        ("", "0", [0.885349067871802, -0.2177023256501105, 0.4802972004776434, -1.1682366989518378, -0.04983580516342109, -0.046185663845621484]),
        ("step: 0.1", "0", [0.8891808867806245, -0.22275282942444216, 0.45488745318364576, -1.363094245656256, -0.06635482108402962, -0.0029429477666880065]),
        ("", "0.2", [0.8957588520075697, -0.22651340049247598, 0.42598343650429316, -2.410837044855308, -0.0268180635145979, 0.060862508210615555]),
        ("step: 0.1", "0.2", [0.8999352912505971, -0.23151080794830697, 0.2657287437713118, -3.263854823136149, 0.015089525958043018, 0.0595778343906275]),
    ];
    for (fields, delay, expected) in cases {
        for point in ["--at 0", "--at 1.3", "--steady"] {
            let flags = format!("--inputs error.wanted --outputs error.seen --set back.delay={delay} {point}");
            assert_near(&Model::of(&pid_loop(fields), &flags).response(), &expected, 1e-10);
        }
    }
}

const PENDULUM: &str = r#"Scene(
    clock: (step: 0.1),
    agents: {
        "push": Variable(value: 2, unit: "N*m"),
        "p": Ode(
            inputs: {"torque": 0},
            states: {"angle": (start: 0.2, rate: "speed"), "speed": (rate: "torque - 4 * sin(angle) - 0.5 * speed")},
            outputs: {"height": "-cos(angle)"},
            units: {"torque": "N*m", "angle": "rad", "speed": "rad/s", "height": "m"},
        ),
        "dial": Variable(unit: "mm"),
    },
    links: [(from: "push.value", to: "p.torque"), (from: "p.height", to: "dial.value")],
    record: ["dial.value"],
)"#;

#[test]
fn a_pendulum_is_linearised_where_it_is_or_where_it_comes_to_rest_with_names_and_units() {
    for (flags, angle) in [("--inputs p.torque", 0.2), ("--inputs p.torque --steady", libm::asin(0.5))] {
        let model = Model::of(PENDULUM, flags);
        assert_near(&model.matrix("A").concat(), &[0.0, 1.0, -4.0 * libm::cos(angle), -0.5], 1e-12);
        assert_near(&["B", "D"].map(|name| model.matrix(name).concat()).concat(), &[0.0, 1.0, 0.0], 0.0);
        assert_near(&model.matrix("C").concat(), &[1000.0 * libm::sin(angle), 0.0], 1e-9);
        assert_near(&[model.field("states", "value")[0].as_f64().unwrap()], &[angle], 1e-12);
        assert_eq!(model.field("states", "name"), ["p.angle", "p.speed"]);
        assert_eq!([model.field("inputs", "unit"), model.field("outputs", "unit")], [["N*m"], ["mm"]]);
    }
}

#[test]
fn a_steady_state_is_found_from_inside_a_saturation() {
    let model = Model::of(&pid_loop("min: -2.5, max: 2.5"), "--inputs error.wanted --steady");
    assert_near(&[model.field("outputs", "value")[0].as_f64().unwrap()], &[1.0], 1e-10);
    assert_near(&model.response()[..2], &[0.885349067871802, -0.2177023256501105], 1e-10);
}

fn steady_states(states: &str) -> Outcome {
    let agent = format!(r#""p": Ode(inputs: {{"u": 0}}, states: {{{states}}})"#);
    Folder::with(scene(&agent, &[], &["p.a"])).call("linearize", &["--inputs", "p.u", "--steady"])
}

#[test]
fn the_steady_state_is_the_near_one_and_keeps_what_is_conserved() {
    for (states, expected) in [
        (r#""a": (start: 100, rate: "b - a + u"), "b": (rate: "(a - b) / 9")"#, [10.0, 10.0]),
        (r#""a": (start: 4, rate: "u - a^2 + b^2"), "b": (rate: "(a^2 - b^2) / 9")"#, [0.4, 0.4]),
        (r#""a": (start: 1.57, rate: "b"), "b": (rate: "u - 9.81 * sin(a) - b")"#, [0.0, 0.0]),
        (r#""a": (start: 3, rate: "b"), "b": (rate: "u - 9.81 * sin(a) - b")"#, [std::f64::consts::PI, 0.0]),
        (r#""a": (rate: "b"), "b": (rate: "clamp(20 * (100 + u - a), -5, 5) - b")"#, [100.0, 0.0]),
        (r#""a": (rate: "2 + u - a"), "b": (rate: "1 + b^2")"#, [2.0, 0.0]),
    ] {
        let model = Model(serde_json::from_str(&steady_states(states).succeeded().out).unwrap());
        assert_near(&Vec::from_iter(model.field("states", "value").iter().filter_map(Json::as_f64)), &expected, 1e-8);
    }
    for runaway in [r#""a": (start: 1, rate: "u + 1 / a")"#, r#""a": (rate: "u + exp(-a)")"#] {
        steady_states(runaway).assert_ended(1, &["no steady state", "`p.a`"]);
    }
}

#[test]
fn friction_that_sticks_is_refused_and_an_input_that_moves_nothing_is_named() {
    let agent = r#""p": Ode(inputs: {"u": 0.5}, states: {"v": (rate: "u - sign(v) - v"), "x": (rate: "v")})"#;
    let folder = Folder::with(scene(agent, &[], &["p.x"]));
    folder.call("linearize", &["--inputs", "p.u", "--at", "1"]).assert_ended(1, &["`p` slides"]);
    folder.call("linearize", &["--inputs", "one.value", "--at", "1"]).assert_ended(0, &["`one.value` moves no output"]);
}

#[test]
fn events_that_the_model_leaves_out_are_named() {
    let agent = r#""p": Ode(inputs: {"u": 0}, states: {"x": (start: 1, rate: "u - x")}, events: {"refill": (when: "x < 0.5", set: {"x": "1"})})"#;
    let folder = Folder::with(scene(agent, &[], &["p.x"]));
    folder.call("linearize", &["--inputs", "p.u"]).assert_ended(0, &["leaves out what the events of `p.refill` do"]);
}

#[test]
fn a_filter_of_high_order_keeps_its_corner_and_its_gain() {
    // (1e4 / (s + 1e4))^8
    let denominator = [1.0, 8e4, 28e8, 56e12, 70e16, 56e20, 28e24, 8e28, 1e32];
    let filter = format!(r#""f": TransferFunction(numerator: [1e32], denominator: {denominator:?})"#);
    let scene = spam_gurn::Scene::parse("filter.ron", scene(&filter, &[], &["f.y"])).unwrap();
    let (simulation, request, _) =
        scene.build_to_linearize(&Default::default(), vec!["f.u".into()], Vec::new()).unwrap();
    let model = simulation.linearize(&request).unwrap();
    assert_near(&[model.frequencies().start() * 30e-4, model.frequencies().end() / 30e4], &[1.0, 1.0], 0.05);
    for omega in [1e3, 1e4, 3e5] {
        let ([real, imaginary], exact) =
            (model.response(omega).unwrap()[0][0], libm::pow(1.0 + omega * omega / 1e8, -4.0));
        assert_near(&[libm::hypot(real, imaginary) / exact], &[1.0], 1e-6);
    }
}

#[test]
fn an_algebraic_loop_a_nested_scene_and_equations_in_rust_are_seen_through() {
    let agents = r#""a": Ode(inputs: {"u": 0, "back": 0}, outputs: {"y": "u - 3 * back"})"#;
    assert_eq!(Model::of(&scene(agents, &[("a.y", "a.back")], &["a.y"]), "--inputs a.u").matrix("D"), [[0.25]]);

    let folder = Folder::with(scene(r#""inner": Scene(file: "inner.ron")"#, &[], &["inner.p.angle"]));
    folder.write("inner.ron", PENDULUM);
    let nested = folder.call("linearize", &["--inputs", "inner.p.torque", "--steady"]).succeeded().out;
    assert_eq!(
        Model(serde_json::from_str(&nested).unwrap()).0["A"],
        Model::of(PENDULUM, "--inputs p.torque --steady").0["A"]
    );

    // With equal arms and bobs, the modes have ω² = (2 ± √2) g / l.
    let hanging = scene(r#""p": DoublePendulum(angles: [0, 0], gravity: 1)"#, &[], &["p.angle1"]);
    let a = DMatrix::from_row_slice(4, 4, &Model::of(&hanging, "--inputs p.torque1").matrix("A").concat());
    assert_near(&[(&a * &a).trace(), a.determinant()], &[-8.0, 2.0], 1e-6);
}

#[test]
fn what_has_no_linear_model_is_named() {
    let call = |scene: &str, flags: &str| Folder::with(scene).call("linearize", &Vec::from_iter(flags.split(' ')));
    call(PENDULUM, "--inputs p.torque --steady --set push.value=5 --set p.states.speed.rate=torque+angle^2")
        .assert_ended(1, &["no steady state", "`p."]);
    call(PENDULUM, "--inputs p.troque").assert_ended(2, &["`troque`", "torque"]);
    call(&pid_loop("step: 0.1"), "--inputs pid.u --set plant.step=0.3").assert_ended(1, &["one step"]);
    let folder = crate::fmu::Spring::new(3, "CoSimulation").alone("step: 0.1", "", &["x"]);
    folder.call("linearize", &["--inputs", "s.u"]).assert_ended(1, &["agent `s`", "no equations"]);
}

#[test]
fn a_delay_block_counts_with_its_present_delay_and_a_model_exchange_fmu_with_its_equations() {
    let agents = r#""late": Delay(longest: 1)"#;
    let delayed = scene(agents, &[("ramp.value", "late.delay")], &["late.y"]);
    assert_eq!(Model::of(&delayed, "--inputs late.u").matrix("D"), [[1.0]]);
    let exact = [0.3, 2.0, 9.0].map(|omega| [libm::cos(0.2 * omega), -libm::sin(0.2 * omega)]).concat();
    assert_near(&Model::of(&delayed, "--inputs late.u --at 0.2 --pade 8").response(), &exact, 1e-10);

    let folder = crate::fmu::Spring::new(2, "ModelExchange").alone("step: 0.1", r#""k": 5"#, &["x"]);
    let model = Model(serde_json::from_str(&folder.call("linearize", &["--inputs", "s.u"]).succeeded().out).unwrap());
    assert_near(&model.response(), &[0.3, 2.0, 9.0].map(|omega| [1.0 / (5.0 - omega * omega), 0.0]).concat(), 1e-6);
}

#[test]
fn the_bode_diagram_has_its_two_panels() {
    let folder = Folder::with(pid_loop(""));
    folder.call("linearize", &["--inputs", "error.wanted", "--plot", "bode.svg", "--out", "model.json"]).succeeded();
    let svg = folder.read("bode.svg");
    assert!(["gain [dB]", "phase [deg]", "frequency [rad/s]", "plant.y"].iter().all(|text| svg.contains(text)));
    assert_eq!(Model(serde_json::from_str(&folder.read("model.json")).unwrap()).matrix("A").len(), 4);
}
