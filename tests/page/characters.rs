//! Figures in space, and buttons that are held, in headless Chromium.

use super::chromium::Chromium;
use crate::harness::*;

/// How many pixels of the picture are of about the colour for which `fits` holds.
fn pixels(fits: &str) -> String {
    format!(
        "((canvas) => {{
            const all = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
            return all.filter((_, at) => at % 4 == 0 && all[at + 3] > 200 && (({{r, g, b}}) => {fits})({{r: all[at], g: all[at + 1], b: all[at + 2]}})).length;
        }})(one('#pictures canvas'))"
    )
}

#[test]
fn the_example_s_figure_reaches_for_a_target_that_is_dragged_and_can_be_scrubbed() {
    let mut command = spam(&["play", "examples/character.ron", "--speed", "max", "--set", "clock.stop=7"]);
    let Some((_running, mut page)) = Chromium::on(&mut command) else { return };
    page.wait_for("words('#state') == 'The run has ended' && one('#pictures canvas').ariaBusy == 'false'");
    page.enter("#search", "RightHand.position");
    let height = "parseFloat(row('figure.RightHand.position')?.querySelectorAll('input')[1].value)";
    page.wait_for(&format!("{height} > 1.3"));
    let (before, target) = (page.evaluate(height), page.centre("[data-name='arm.target']"));
    page.drag(target, [0.0, 50.0]);
    page.wait_for(&format!("{height} < {before} - 0.1"));
    page.click("#scrub");
    page.wait_for(&format!("time.textContent == '3.500 s' && {height} < 1.3"));
    page.close();
}

#[test]
fn a_skinned_mesh_is_drawn_and_follows_its_joints() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 1, step: 1), agents: {"arm": Skeleton(joints: [(name: "base"), (name: "tip", at: [0, 1, 0])])})"#,
    );
    folder.call("export", &["--out", "arm.glb"]).succeeded();
    folder.write(
        "scene.ron",
        r#"Scene(clock: (step: 1), agents: {"arm": Skeleton(file: "arm.glb", colour: Red), "size": Keyframes(keys: [
            (0, Pose(scales: {"base": [1, 1, 1]})), (1, Pose(scales: {"base": [4, 1, 4]})),
        ])}, links: [(from: "size.value", to: "arm.pose")])"#,
    );
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &["--paused"])) else { return };
    let (bones, mesh) = (pixels("r > g + 60"), pixels("Math.abs(r - g) < 30 && r > 90"));
    page.prefer("dark");
    page.wait_for(&format!(
        "performance.getEntriesByType('resource').some((it) => it.name.includes('/models/')) && {mesh} > 300"
    ));
    // The red axis in the corner has a few.
    assert!(page.evaluate(&bones).as_u64() < Some(60));
    let thin = page.evaluate(&mesh);
    page.click("#step");
    page.wait_for(&format!("{mesh} > 2 * {thin}"));
    page.close();
}

#[test]
fn a_momentary_button_is_held_by_its_key_and_by_the_pointer() {
    let folder = Folder::with(r#"Scene(clock: (step: 0.01), agents: {"go": Button(momentary: true, key: 'w')})"#);
    let Some((_running, mut page)) = Chromium::on(&mut folder.command("play", &[])) else { return };
    let comes_to = |page: &mut Chromium, is_up: bool| {
        page.wait_for(&format!("row('go.value').querySelector('input').checked == {is_up}"));
        let time = page.evaluate("parseFloat(time.textContent)");
        page.wait_for(&format!("parseFloat(time.textContent) > {time} + 0.3"));
        assert_eq!(page.evaluate("row('go.value').querySelector('input').checked"), is_up);
    };
    for (kind, is_up) in [("Down", true), ("Up", false)] {
        page.key(kind, "w");
        comes_to(&mut page, is_up);
    }
    let button = page.centre("#buttons button");
    for (kind, is_up) in [("Pressed", true), ("Released", false)] {
        page.mouse(kind, button);
        comes_to(&mut page, is_up);
    }
    page.close();
}
