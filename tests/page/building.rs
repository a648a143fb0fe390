//! Building a scene in the graph, in headless Chromium. The truth is a scene that was written by hand.

use super::chromium::{Chromium, in_row, labelled};
use crate::harness::*;

fn port(actuator: &str) -> String {
    format!(".port[data-actuator='{actuator}'] rect")
}

fn title(name: &str) -> String {
    format!(".box[data-name='{name}'] .title")
}

fn setting(name: &str) -> String {
    format!("#properties [type=text]{}", labelled(name))
}

impl Chromium {
    /// Adds the first kind that fits some `words`, which gives a part this `name`.
    #[track_caller]
    fn add(&mut self, words: &str, name: &str) {
        if self.evaluate("palette.open") == false {
            self.click("#add");
        }
        self.wait_for("palette.open && one('#kinds .card') !== null");
        self.write(words);
        self.press(&["Enter"]);
        self.wait_for(&format!("one({:?}) !== null && words('#properties h2').startsWith('{name}')", title(name)));
    }

    /// Holds a new link over another actuator, and gives what the page says of it.
    #[track_caller]
    fn reach(&mut self, from: &str, to: &str) -> String {
        let (start, end) = (self.settled_centre(&port(from)), self.centre(&port(to)));
        self.mouse("Pressed", start);
        self.mouse("Moved", end);
        self.wait_for("!linking.hidden && linking.className != ''");
        let words = self.evaluate("words('#linking')").as_str().unwrap().into();
        self.mouse("Released", end);
        words
    }

    #[track_caller]
    fn link(&mut self, from: &str, to: &str) {
        let wires = self.evaluate("all('.wire').length");
        self.reach(from, to);
        self.wait_for(&format!("all('.wire').length == {wires} + 1"));
    }
}

#[test]
fn from_nothing_a_controller_is_built_on_a_plant_tuned_and_saved() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 10, step: 0.01), record: ["plant.y"],
        agents: {
            "variable": Variable(value: 1.5), "pid": Pid(kp: 5, ki: 1, kd: 0.1, min: -12, max: 12),
            "plant": TransferFunction(numerator: [1], denominator: [1, 3, 2]),
        },
        links: [(from: "variable.value", to: "pid.u"), (from: "pid.y", to: "plant.u"), (from: "plant.y", to: "pid.u", weight: -1)],
        stewards: {"pid.u": (resolve: Sum)})"#,
    );
    let mut command = spam(&["play", "new.ron", "--speed", "max"]);
    let Some((_running, mut page)) = Chromium::on(command.current_dir(folder.0.path())) else { return };
    page.wait_for("question.open");
    page.press(&["Enter"]);
    page.add("transfer", "transfer_function");
    page.enter(&setting("transfer_function.denominator"), "[1, 3, 2]");
    page.choose("#properties", "Rename");
    page.answer("plant");
    page.wait_for("words('#properties h2').startsWith('plant')");
    page.add("pid", "pid");
    page.add("setpoint", "variable");
    page.link("variable.value", "pid.u");
    page.link("pid.y", "plant.u");
    page.reach("plant.y", "pid.u");
    page.choose("#conflict:not([hidden])", "Subtract");
    page.wait_for("conflict.hidden && all('.wire').length == 3 && words('.wire text') == '× −1'");
    page.click("#properties [aria-label=Close]");
    page.wait_for("words('#graph-summary').includes('1 loop') && words('#state') == 'The run has ended'");

    page.enter("#search", "kp");
    page.enter(&format!("#inspector [type=text]{}", labelled("pid.kp")), "5");
    page.wait_for(
        "undo.title.includes('pid.kp = 5') && !one('.run.previous').hidden && words('#state') == 'The run has ended'",
    );
    assert!(!folder.names().contains("new.ron"));
    page.save();
    let saved = Outcome::of(spam(&["run", "new.ron"]).current_dir(folder.0.path())).succeeded();
    assert_eq!(page.download("#export", "new.csv"), saved.out);
    let column = saved.out.lines().next().unwrap().split(',').position(|name| name == "plant.y").unwrap();
    let expected = folder.call("run", &[]).succeeded().rows();
    assert!(
        expected.len() == 1001
            && saved.rows().iter().zip(&expected).all(|(own, it)| (own[column] - it[1]).abs() < 1e-9)
    );
    page.close();
}

#[test]
fn types_and_units_are_checked_on_the_way_and_a_conflict_offers_its_resolvers() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 0, step: 1), record: ["gap.value", "force.value"], agents: {
            "near": Keyframes(keys: [(0, 20)], unit: "mm"), "far": Keyframes(keys: [(0, 3)], unit: "m"),
            "gap": Variable(unit: "m"), "force": Variable(unit: "N"),
        })"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    assert!(page.reach("near.value", "far.value").contains("both outputs"));
    assert!(page.reach("near.value", "gap.value").contains("from mm to m"));
    page.wait_for("real('gap.value') == 0.02");
    assert!(page.reach("far.value", "force.value").contains("m does not convert to N"));
    page.answer("10 * x");
    page.wait_for("real('force.value') == 30");
    page.reach("far.value", "gap.value");
    page.wait_for("!conflict.hidden && words('#conflict h2').includes('gap.value')");
    page.choose("#conflict", "Sum");
    page.wait_for("conflict.hidden && real('gap.value') == 3.02");
    page.save();
    assert_eq!(folder.call("run", &[]).succeeded().rows(), [[0.0, 3.02, 30.0]]);
    page.close();
}

#[test]
fn a_formula_is_completed_and_its_error_is_shown_in_place() {
    let text =
        r#"Scene(clock: (stop: 0, step: 1), agents: {"m": Ode(params: {"stiffness": 16}, outputs: {"y": "1"})})"#;
    let folder = Folder::with(text);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    page.click(&title("m"));
    let field = setting("m.outputs.y");
    page.enter(&field, "stifness");
    page.wait_for(&format!(
        "one({field:?}).closest('.property').textContent.includes('did you mean `stiffness`') && real('m.y') == 1"
    ));
    page.evaluate(&format!("one({field:?}).focus(), one({field:?}).select()"));
    page.press(&["s", "q", "Tab", "s", "t", "i", "Tab", ")", "Enter"]);
    page.wait_for("real('m.y') == 4 && !one('.notice')");
    page.save();
    assert_eq!(folder.read("scene.ron"), text.replace(r#""1""#, r#""sqrt(stiffness)""#));
    page.close();
}

#[test]
fn a_link_is_edited_and_deleted_and_a_box_stays_where_it_was_put() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 0, step: 1), agents: {"a": Variable(value: 2), "b": Variable}, links: [(from: "a.value", to: "b.value")])"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    page.wait_for("one('.wire') !== null");
    page.evaluate("one('.wire').focus()");
    page.press(&["Enter"]);
    page.enter(&setting("links.0.map"), "x + 5");
    page.wait_for("real('b.value') == 7");
    page.choose("#properties", "Delete");
    page.wait_for("real('b.value') == 0 && !one('.wire')");

    let from = page.settled_centre(&title("b"));
    page.drag(from, [150.0, 30.0]);
    let place = "one('.box[data-name=b]').getAttribute('transform').match(/-?[\\d.]+/g).map(Math.round).join(', ')";
    page.wait_for("undo.title.includes('layout')");
    let put = page.evaluate(place);
    page.add("noise", "noise");
    page.save();
    page.reload();
    page.wait_for(&format!("all('.box').length == 3 && {place} == {put}"));
    assert!(folder.read("scene.ron").contains(&format!("\"b\": ({})", put.as_str().unwrap())));
    folder.call("run", &[]).succeeded();
    page.close();
}

#[test]
fn boxes_are_grouped_and_the_group_is_offered_again() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 0, step: 1), agents: {"a": Variable(value: 2), "b": Variable}, links: [(from: "a.value", to: "b.value")])"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    page.click(&title("a"));
    page.evaluate(
        "one('.box[data-name=b] .head').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', shiftKey: true}))",
    );
    page.click("#group");
    page.answer("cell");
    page.wait_for("all('.box').length == 1 && real('cell/b.value') == 2");
    page.add("cell", "cell_parts");
    page.wait_for("real('cell_parts/b.value') == 2");
    page.close();
}

#[test]
fn a_dropped_table_and_a_dropped_clip_become_agents() {
    let (folder, downloads) = (Folder::with("Scene(clock: (stop: 1, step: 0.5), agents: {})"), Folder::with(""));
    downloads.write("Rig log.csv", "time,speed\n0,4\n1,8\n");
    downloads.write("hop.bvh", "HIERARCHY\nROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\nEnd Site\n{\nOFFSET 0 1 0\n}\n}\nMOTION\nFrames: 2\nFrame Time: 1\n0 0 0\n0 3 0\n");
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.drop_file(&downloads.0.path().join("Rig log.csv"));
    page.wait_for("real('Rig_log.speed') == 8");
    page.drop_file(&downloads.0.path().join("hop.bvh"));
    page.wait_for(&format!(
        "all({:?}).map((it) => it.value).join() == '0,3,0'",
        in_row("hop_figure.Hips.position", "input")
    ));
    page.save();
    let flags = ["--set", r#"record=["Rig_log.speed", "hop_figure.Hips.position"]"#];
    assert_eq!(folder.call("run", &flags).succeeded().rows()[1], [0.5, 6.0, 0.0, 1.5, 0.0]);
    page.close();
}
