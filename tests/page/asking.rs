//! Stewards that ask the person.

use serde_json::{Value, json};

use super::tab::Tab;
use crate::fmu::Probe;
use crate::harness::*;

/// `a` writes 2 throughout, and `b` writes 10 from `opens` to 4 s. `sum` adds up what is decided.
fn contest(opens: f64, further: &str) -> String {
    format!(
        r#"clock: (stop: 5, step: 1), stewards: {{"sum.u": (resolve: Ask)}}, record: ["sum.x"],
        agents: {{"two": Variable(value: 2), "ten": Variable(value: 10), {further}
            "sum": Ode(inputs: {{"u": 0}}, states: {{"x": (start: 0, rate: "u")}}, solver: Euler(step: 1))}},
        links: [(name: "a", from: "two.value", to: "sum.u"), (name: "b", from: "ten.value", to: "sum.u", during: ({opens}, 4))]"#
    )
}

impl Tab {
    /// Gives the time that the question was about.
    #[track_caller]
    fn answer(&mut self, weights: [f64; 2], lasts: bool) -> f64 {
        let question = self.until(|seen| seen["broadcast"]["question"].is_object())["broadcast"]["question"].clone();
        assert_eq!(question["claims"], json!([["a", 2.0], ["b", 10.0]]));
        self.send(json!({"Answer": {"question": question["number"], "weights": weights, "lasts": lasts}}));
        self.until(|seen| seen["broadcast"]["question"]["number"] != question["number"]);
        question["time"].as_f64().unwrap()
    }

    /// Nobody reads the conflict at 1 s before the step that starts there.
    #[track_caller]
    fn step_into_the_overlap(&mut self) {
        assert!(self.step(1)["broadcast"]["question"].is_null());
        self.send(json!("Step"));
    }

    fn finish(&mut self) -> &Value {
        self.until(|seen| seen["status"]["finished"] == true || seen["broadcast"]["question"].is_object());
        self.ask([])
    }
}

#[test]
fn an_answer_serves_once_or_for_the_overlap_whether_the_run_can_rewind_or_not() {
    for (opens, further) in
        [0.0, 1.0].into_iter().flat_map(|opens| [(opens, ""), (opens, r#""fmu": Fmu(file: "p.fmu"),"#)])
    {
        let folder = Probe::new(2).scene(&contest(opens, further));
        let (_running, mut tab) = Tab::on(&folder, &["--speed", "max"]);
        tab.send(json!("Play"));
        assert_eq!([tab.answer([0.0, 1.0], false), tab.answer([0.75, 0.25], true)], [opens, opens + 1.0]);
        tab.finish();
        let sum = 2.0 * opens + 10.0 + 4.0 * (3.0 - opens) + 2.0;
        assert_eq!(tab.value("sum.x"), sum);
        if further.is_empty() {
            tab.ask([json!({"Seek": 0}), json!("Play")]);
            tab.finish();
            assert_eq!(tab.value("sum.x"), sum);
        }
        folder.write("log.ron", tab.download(json!("SaveLog")));
        assert_eq!(folder.call("run", &["--replay", "log.ron"]).succeeded().rows()[5], [5.0, sum]);
        folder.call("run", &[]).assert_ended(1, &["`sum.u`", "`a`, `b`", "`Ask`"]);
    }
}

#[test]
fn an_answer_is_shown_as_the_reason_and_can_be_forgotten() {
    let folder = Folder::with(format!("Scene({})", contest(1.0, "")));
    let (_running, mut tab) = Tab::on(&folder, &[]);
    tab.watch["picked"] = json!("sum.u");
    tab.step_into_the_overlap();
    tab.answer([0.75, 0.25], true);
    let writers = &tab.step(1)["why"]["writers"];
    assert_eq!([&writers[0]["weight"], &writers[1]["weight"]], [0.75, 0.25]);
    assert_eq!(tab.ask([json!({"Seek": 0})])["status"]["ahead"], 1);
    tab.ask([json!("Cut")]);
    tab.step_into_the_overlap();
    assert_eq!(tab.answer([1.0, 0.0], true), 1.0);
}

#[test]
fn a_question_can_be_left_by_a_reset_and_comes_again() {
    for further in ["", r#""fmu": Fmu(file: "p.fmu"),"#] {
        let folder = Probe::new(2).scene(&contest(1.0, further));
        let (_running, mut tab) = Tab::on(&folder, &[]);
        tab.step_into_the_overlap();
        tab.until(|seen| seen["broadcast"]["question"].is_object());
        let seen = tab.ask([json!("Reset")]);
        assert!(seen["broadcast"]["question"].is_null() && seen["status"]["failure"].is_null());
        tab.step_into_the_overlap();
        assert_eq!(tab.answer([1.0, 0.0], true), 1.0);
    }
}

#[test]
fn a_nested_scene_asks_too() {
    let folder =
        Folder::with(r#"Scene(clock: (stop: 7, step: 1), agents: {"in": Scene(file: "inner.ron", offset: 2)})"#);
    folder.write("inner.ron", format!("Scene({})", contest(1.0, "")));
    let (_running, mut tab) = Tab::on(&folder, &["--speed", "max"]);
    tab.send(json!("Play"));
    assert_eq!(tab.answer([0.0, 1.0], true), 3.0);
    tab.finish();
    assert_eq!(tab.value("in.sum.x"), 34.0);
}

#[test]
fn looking_at_a_conflict_that_nobody_reads_asks_nothing() {
    let scene = contest(0.0, r#""v": Variable,"#).replace("sum.u", "v.value");
    let folder = Folder::with(format!("Scene({scene})"));
    let (_running, mut tab) = Tab::on(&folder, &[]);
    (tab.watch["plots"], tab.watch["picked"]) = (json!(["v.value"]), json!("v.value"));
    let seen = tab.step(2);
    assert!(seen["broadcast"]["question"].is_null() && seen["why"]["writers"][1]["value"] == 10.0);
    assert!(tab.time() == 2.0 && tab.value("v.value").is_null());
}
