//! Each view, in headless Chromium.

use super::chromium::{Chromium, example, in_row};
use crate::harness::*;

#[track_caller]
fn comes_to(page: &mut Chromium, selector: &str, [x, y]: [f64; 2]) {
    let is_there = |at: [f64; 2]| libm::hypot(at[0] - x, at[1] - y) < 1.5;
    eventually(&format!("{selector} was at {x}, {y}"), || is_there(page.centre(selector)));
}

#[test]
fn a_plane_is_panned_and_zoomed_and_a_handle_drags_what_it_is_bound_to() {
    let Some((_running, mut page)) = example("reach", &["--paused", "--set", "target.value=[1, 1]"]) else { return };
    let ([x, y], unit) = (page.centre("#pictures canvas"), page.bounds("#pictures canvas")[3] / 4.4);
    comes_to(&mut page, ".handle", [x + unit, y - unit]);
    page.drag([x - 200.0, y], [-30.0, 20.0]);
    let [x, y] = [x - 30.0, y + 20.0];
    page.mouse("Wheel", [x + unit, y - unit]);
    page.wait_for("!one('figcaption button').hidden");
    comes_to(&mut page, ".handle", [x + unit, y - unit]);

    page.drag([x + unit, y - unit], [-unit, 2.0 * unit]);
    page.wait_for("[...row('target.value').querySelectorAll('input')].every((it, axis) => Math.abs(it.value - [0.5, 0][axis]) < 0.02)");
    page.wait_for("one('#release-all').hidden");
    page.click("figcaption button");
    comes_to(&mut page, ".handle", [x + 30.0 + unit / 2.0, y - 20.0]);
    page.evaluate("one('.handle').focus()");
    page.press(&["ArrowRight"]);
    comes_to(&mut page, ".handle", [x + 38.0 + unit / 2.0, y - 20.0]);
    page.close();
}

#[test]
fn space_is_orbited_and_what_is_near_hides_what_is_far() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 1), agents: {"s": Sketch(view: [[-2, -2, -2], [2, 2, 2]], eye: [0, 0, 1], inputs: {"x": 0}, shapes: [
            Disc(at: [0, 0, 1], radius: 0.4, colour: Red), Box(at: [0, 0, -1], size: [1, 1, 1], colour: Blue),
            Points(points: [[1, 1, 1]]), Line(points: [[1, 1], [2, 1]]), Arrow(from: [1, 2], to: [2, 2]), Ring(at: [2, 0], radius: "x"),
            Polygon(points: [[1, -1], [2, -1], [2, -2]]), Label(at: [-2, 2], text: "x = ", value: "x"), Trail(at: "[t, 2]", seconds: 1),
            Figure(at: [-2, -2], radius: 0.1, bones: [(reach: [0, 1])]), Disc(at: "[0, 1 / x]", radius: 1),
        ])})"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    let [x, y] = page.centre("#pictures canvas");
    let redness = format!("(([red, , blue]) => red - blue)(paint(one('#pictures canvas'), {x}, {y}))");
    page.wait_for(&format!("{redness} > 50"));
    page.drag([x - 200.0, y], [120.0 * std::f64::consts::PI, 0.0]);
    page.wait_for(&format!("{redness} < -50"));
    page.close();
}

#[test]
fn hosts_are_side_by_side_with_their_buttons_and_their_network_s_sliders() {
    let flags = ["--set", "a-sheriff.script=[]", "--set", "c-visitor.script=[]"];
    let Some((_running, mut page)) = example("shoot-out", &flags) else { return };
    page.wait_for("all('#pictures canvas').filter((it) => it.clientHeight > 80).length == 3");
    let plotted = |name| format!("parseFloat(one(`.entry [title='{name}'] + output`)?.textContent)");
    page.press(&["a"]);
    page.wait_for(&format!("{} > 0", plotted("west.sheriff.arm")));
    page.click("#buttons :nth-child(3)");
    page.wait_for(&format!("{} == 5 && buttons.children[2].ariaPressed == 'true'", plotted("visitor.sheriff.stage")));

    let [x, y, width, _] = page.bounds("#pinned [data-actuator='net.loss'] [type=range]");
    page.drag([x + 6.0, y + 8.0], [width, 0.0]);
    page.enter("#search", "net.l");
    page.wait_for("real('net.loss') == 1 && one('#pinned .overridden') !== null && real('net.lost') > 5");
    page.close();
}

#[test]
fn a_user_s_agent_draws_itself_and_brings_its_editor() {
    let Some((_running, mut page)) = Chromium::on(own_command("gauge").args(["play", "examples/gauge.ron"])) else {
        return;
    };
    let bars = format!("words({:?})", in_row("wanted.level", ".editor"));
    page.wait_for(&format!("{bars} == '●●●○○' && all('#pictures figure').length == 2"));
    let handle = page.centre("figure:last-child .handle");
    page.drag(handle, [0.0, -300.0]);
    page.wait_for(&format!("{bars} == '●●●●●'"));
    page.click(&in_row("wanted.level", ".editor button"));
    page.wait_for(&format!("{bars} == '●○○○○' && real('tank.wanted') == 0.2"));
    page.close();
}

#[test]
fn the_inspector_has_an_editor_for_each_type_and_an_edit_is_an_override() {
    let folder = Folder::with(
        r#"Scene(clock: (step: 1), links: [(from: "k.value", to: "real.value")], agents: {
            "k": Keyframes(keys: [(0, 2)]), "real": Variable(unit: "m", range: (0, 10)), "whole": Variable(value: Int(1)),
            "flag": Variable(value: false), "text": Variable(value: "a"), "vector": Variable(value: [1, 2]),
            "gear": Variable(value: 1, editor: Choice([("low", 1), ("high", 5)])), "turn": Variable(editor: Dial),
        })"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    page.wait_for("real('real.value') == 2 && row('real.value').querySelector('.unit').textContent == 'm'");
    page.click(&in_row("real.value", "[type=range]"));
    page.wait_for("real('real.value') == 5 && row('real.value').matches('.overridden') && real('k.value') == 2");
    page.click(&in_row("real.value", ".release"));
    page.wait_for("real('real.value') == 2 && !row('real.value').matches('.overridden')");

    page.enter(&in_row("whole.value", "input"), "9007199254740993");
    page.enter(&in_row("text.value", "input"), "r, g");
    page.enter(&in_row("vector.value", "input + input"), "-2.5e3");
    page.enter(&in_row("k.value", "input"), "nonsense");
    page.click(&in_row("flag.value", "input"));
    page.evaluate("Object.assign(row('gear.value').querySelector('select'), {selectedIndex: 1}).onchange()");
    let knob = page.centre(&in_row("turn.value", ".dial"));
    page.drag([knob[0] + 5.0, knob[1]], [-5.0, -60.0]);
    page.wait_for(
        "words('#release-all') == 'Release 6 overrides' && Math.abs(real('turn.value') - Math.PI / 2) < 0.02",
    );
    folder.write("log.ron", page.download("#save-log", "scene.inputs.ron"));
    let record = r#"record=["whole.value", "text.value", "vector.value", "flag.value", "gear.value", "real.value"]"#;
    let replayed = folder.run(&["run", "--replay", "log.ron", "--set", record]).succeeded().out;
    assert_eq!(replayed.lines().last(), Some("0,9007199254740993,\"r, g\",1,-2500,1,5,2"));

    page.click("#release-all");
    page.enter("#search", "VEC");
    page.wait_for(
        "one('#release-all').hidden && all('#inspector [data-actuator]').length == 1 && row('vector.value') !== null",
    );
    page.close();
}

#[test]
fn any_actuator_is_plotted_read_out_zoomed_and_exported() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 4, step: 1), record: ["ramp.value"], agents: {
            "ramp": Keyframes(keys: [(0, 0), (4, 40)], unit: "m"), "stair": Keyframes(curve: Step, keys: [(0, 0), (2.5, 1)]),
        })"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for("words('#state') == 'The run has ended'");
    page.click(&in_row("stair.value", ".plot"));
    let ([left, _, width, _], [_, y]) = (page.bounds("#ruler"), page.centre(".plot + .plot canvas"));
    let is_blue = "(([red, , blue, alpha]) => alpha > 90 && blue - red > 80)";
    let is_upright_at = |share: f64| {
        let x = left + share * width;
        format!(
            "[-25, 0, 25].every((dy) => [-1, 0].some((dx) => {is_blue}(paint(one('.plot + .plot canvas'), {x} + dx, {y} + dy))))"
        )
    };
    page.wait_for(&format!("{} && !{}", is_upright_at(2.5 / 4.0), is_upright_at(2.25 / 4.0)));
    let reads = |seconds: f64, stair: u8| {
        let shown = "words('#pointed').match(/[\\d.]+/)";
        format!(
            "Math.abs({shown} - {seconds}) < 0.01 && readouts() == `${{Number((10 * {shown}).toFixed(6))}} m,{stair}`"
        )
    };
    page.mouse("Moved", [left + 0.26 * width, y]);
    page.wait_for(&reads(1.04, 0));
    page.mouse("Wheel", [left + 0.5 * width, y]);
    page.mouse("Moved", [left + 0.99 * width, y]);
    page.wait_for(&reads(2.98, 1));
    page.drag([left + 0.5 * width, y], [0.25 * width, 0.0]);
    assert_eq!(page.download("#export", "scene.csv"), "time,ramp.value,stair.value\n1,10,0\n2,20,0\n");
    page.close();
}

#[test]
fn the_graph_shows_loops_and_conflicts_unfolds_and_says_why() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 0.5), stewards: {"a.u": (resolve: Blend), "b.x": (forecast: Linear)},
        agents: {
            "k": Keyframes(keys: [(0, 8)]), "a": Ode(inputs: {"u": 0}, states: {"x": (start: 0, rate: "u")}),
            "b": Ode(inputs: {"u": 0}, states: {"x": (start: 4, rate: "0 * u")}),
        },
        links: [(name: "push", from: "k.value", to: "a.u", weight: 3), (name: "back", from: "b.x", to: "a.u"), (from: "a.x", to: "b.u")])"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--speed", "max"])) else { return };
    page.wait_for(
        "words('#graph-summary') == '1 loop1 overlap' && all('.wire').length == 3 && all('.wire.looped').length == 2",
    );
    page.wait_for("all('.port.conflict').map((it) => it.dataset.actuator).join() == 'a.u' && words('#state') != ''");
    page.click(".port.conflict");
    page.wait_for(
        "all('#why td').map((it) => it.textContent).join() == 'back,4,1,–,push,8,3,–' && words('#why b') == '7 '",
    );
    page.wait_for("/Blend.*back carried a value that was forecast by Linear/.test(words('#why'))");

    page.evaluate("all('.wire').find((it) => it.ariaLabel.startsWith('push')).focus()");
    page.press(&["f"]);
    page.wait_for("all('.node .title').map((it) => it.textContent).sort().join() == 'sink,source,starter'");
    page.click("#unfold");
    page.wait_for("all('.box.node').length == 7");
    let apart = "(a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top";
    page.wait_for(&format!("all('.box').map((it) => it.getBoundingClientRect()).every((a, place, boxes) => boxes.slice(0, place).every((b) => ({apart})(a, b)))"));
    page.close();
}

#[test]
fn the_timeline_draws_an_overlap_where_it_is() {
    let Some((_running, mut page)) = example("ask", &["--paused"]) else { return };
    page.press(&["4"]);
    page.wait_for("all('#timeline .name').slice(0, 4).map((it) => it.textContent).join() == 'You,lamp.value,left-hand,right-hand'");
    let [left, top, width, _] = page.bounds(".overlaps canvas");
    let painted = format!(
        "[1.7, 2.3, 5.7, 6.3].map((t) => paint(one('.overlaps canvas'), {left} + t * {width} / 8, {top} + 11)[3] > 0)"
    );
    page.wait_for(&format!("{painted}.join() == 'false,true,true,false'"));
    page.click(".overlaps .name");
    page.wait_for("words('#why h2') == 'lamp.value'");
    page.close();
}

#[test]
fn names_and_values_stay_text_in_every_view() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let folder = Folder::with(format!(
        r#"Scene(clock: (step: 1), record: ["o.{MARKUP}"], links: [(from: "o.{MARKUP}", to: "s.{MARKUP}")], agents: {{
            "o": Ode(inputs: {{"{MARKUP}": 0}}, units: {{"{MARKUP}": "{MARKUP}"}}), "b": Button(label: "{MARKUP}"),
            "v": Variable(value: "{MARKUP}", editor: Choice([("{MARKUP}", "{MARKUP}")])),
            "s": Sketch(title: "{MARKUP}", view: [[0, 0], [1, 1]], inputs: {{"{MARKUP}": 0}}, shapes: []),
        }})"#
    ));
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    page.click("#inspector .name");
    for (key, parts) in [
        ("1", "'#pictures', '#plots', '#buttons', '#why', '#inspector option'"),
        ("2", "'#graph'"),
        ("4", "'#timeline'"),
    ] {
        page.press(&[key]);
        page.wait_for(&format!("[{parts}].every((part) => words(part).includes('{MARKUP}'))"));
    }
    assert_eq!(page.evaluate("all('img').length"), 1);
    page.close();
}

#[test]
fn it_is_light_or_dark_fits_a_narrow_window_and_names_its_controls() {
    let Some((_running, mut page)) = example("shoot-out", &["--paused"]) else { return };
    let lightness = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))";
    page.prefer("dark");
    page.wait_for(&format!("{lightness} < 40"));
    page.click("#theme");
    page.wait_for(&format!("{lightness} > 200"));
    page.resize(360, 640);
    page.wait_for("innerWidth == 360 && document.documentElement.scrollWidth <= 360");
    page.wait_for("all('header button, .pane, #pinned .row').every((it) => it.getBoundingClientRect().right <= 360)");
    page.wait_for(
        "all('button, input, select').every((it) => it.ariaLabel || it.labels[0] || it.textContent || it.hidden)",
    );
    page.close();
}
