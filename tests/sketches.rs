//! What a `Sketch` draws, against plain geometry.

use serde::de::DeserializeOwned;
use spam_gurn::agents::Sketch;
use spam_gurn::agents::picture::{Draw, Point};
use spam_gurn::core::{Simulation, Time, Value};
use spam_gurn::{Registry, Report, Scene};

fn build(shapes: &str) -> Result<Simulation, Report> {
    let sketch =
        format!(r#"Sketch(view: [[0, 0, 0], [1, 1, 1]], inputs: {{"a": 0.5, "p": [1, 2, 3]}}, shapes: [{shapes}])"#);
    Scene::parse("s.ron", format!(r#"Scene(clock: (step: 1), agents: {{"s": {sketch}}})"#))?.build(&Registry::default())
}

/// One field of each shape, as the page gets it.
fn each<T: DeserializeOwned>(sketch: &Sketch, field: &str) -> Vec<T> {
    let picture = serde_json::to_value(sketch.draw()).unwrap();
    picture["shapes"].as_array().unwrap().iter().map(|shape| T::deserialize(&shape[field]).unwrap()).collect()
}

#[test]
fn a_figure_s_bones_carry_those_that_hang_on_them() {
    let mut simulation = build(
        r#"Figure(at: "p", radius: 0.1, bones: [
            (name: "arm", turn: "a", reach: [2, 0]), (turn: "t", reach: [1, 0]),
            (on: "arm", turn: "rotation([0, 1, 0], pi / 2)", reach: [1, 0, 0]), (on: "root", reach: [0, 4]),
        ])"#,
    )
    .unwrap();
    simulation.advance_to(Time::from_secs(1)).unwrap();
    let [x, y] = [1.0 + 2.0 * libm::cos(0.5), 2.0 + 2.0 * libm::sin(0.5)];
    let ends = [[x, y, 3.0], [x + libm::cos(1.5), y + libm::sin(1.5), 3.0], [x, y, 2.0], [1.0, 6.0, 3.0]];
    let bones = each::<[Point; 2]>(simulation.agent("s").unwrap(), "points");
    let found: Vec<_> = bones.iter().flat_map(|[_, end]| end.0).collect();
    assert!(
        found.len() == 12 && found.iter().zip(ends.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-14),
        "{found:?}"
    );
}

#[test]
fn a_handle_sets_inputs_by_formulas_of_the_pointer_and_a_label_shows_a_value() {
    let shapes =
        r#"Handle(at: "[a, 0]", sets: {"a": "pointer[0] - pointer[2]"}), Label(at: "p", text: "a = ", value: "a / 3")"#;
    let mut simulation = build(shapes).unwrap();
    simulation.settle().unwrap();
    let sketch = simulation.agent::<Sketch>("s").unwrap();

    assert_eq!(each::<String>(sketch, "text"), ["a", "a = 0.1667"]);
    assert_eq!(sketch.drag("a", Point([5.0, 0.0, 1.0])), [("a".into(), Value::Real(4.0))]);
}

#[test]
fn a_mistake_in_a_shape_is_refused_with_its_cause() {
    let cases = [
        (r#"Disc(at: "a", radius: 1)"#, "must give type vector of 2 or vector of 3"),
        (r#"Disc(at: "p", radius: -1)"#, "zero or more"),
        (r#"Disc(at: "pointer", radius: 1)"#, "`pointer`"),
        (r#"Trail(at: "p", seconds: 0)"#, "above zero"),
        (r#"Handle(moves: "q")"#, "no input `q`"),
        (r#"Handle(at: "p")"#, "either `moves`, or `at` and `sets`"),
        (r#"Handle(at: "p", sets: {"a": "pointer"})"#, "must give type real"),
        (r#"Handle(moves: "p"), Handle(moves: "p")"#, "another handle"),
        (
            r#"Figure(at: "p", radius: 1, bones: [(name: "arm", reach: "p"), (on: "ram", reach: "p")])"#,
            "no earlier bone",
        ),
    ];
    for (shapes, says) in cases {
        let report = build(shapes).unwrap_err().to_string();
        assert!(report.contains(says) && report.contains("s.ron:1:"), "{report}");
    }
}
