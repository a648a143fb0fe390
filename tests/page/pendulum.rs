//! The interactive pendulum, in headless Chromium.

use super::chromium::Chromium;
use crate::harness::*;

const BOBS: [&str; 2] = ["[data-name=bob1]", "[data-name=bob2]"];

/// The pendulum hanging still, so that the pointer finds its bobs.
fn hanging() -> Option<(Running, Chromium)> {
    Chromium::on(&mut spam(&["--set", "p.angles=[0, 0]"]))
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    libm::hypot(a[0] - b[0], a[1] - b[1])
}

/// Whether a bob is drawn about this point, and not just an outline.
fn painted([x, y]: [f64; 2]) -> String {
    format!("[-3, 3].every((dx) => paint(one('#pictures canvas'), {x} + dx, {y} + 1)[3] == 255)")
}

#[test]
fn a_dragged_bob_follows_the_pointer_and_then_swings_on() {
    let Some((_running, mut page)) = hanging() else { return };
    let pivot = page.centre("#pictures canvas");
    let arm = distance(page.centre(BOBS[0]), pivot);
    for (bob, [right, up]) in [(BOBS[1], [1.5, 0.6]), (BOBS[0], [0.8, 0.6])] {
        let (from, to) = (page.centre(bob), [pivot[0] + right * arm, pivot[1] - up * arm]);
        page.mouse("Pressed", from);
        for share in (1..=10).map(|tenth| f64::from(tenth) / 10.0) {
            page.mouse("Moved", [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis])));
        }
        eventually("the bob reached the pointer", || distance(page.centre(bob), to) < 0.5);
        page.wait_for(&painted(to));
        page.mouse("Released", to);
        eventually("it swung to the other side", || page.centre(bob)[0] < pivot[0] - 0.3 * arm);
        page.click("#reset");
        eventually("it hung still again", || distance(page.centre(BOBS[1]), [pivot[0], pivot[1] + 2.0 * arm]) < 0.5);
    }
    page.close();
}

#[test]
fn keys_push_and_the_slider_blends() {
    let Some((_running, mut page)) = hanging() else { return };
    page.wait_for("real('p.energy') == -29.43");
    page.key("Down", "d");
    page.wait_for("real('p.energy') > -28");
    page.key("Up", "d");
    page.press(&["r"]);
    page.wait_for("real('p.energy') == -29.43");

    // The dynamics hang still, and what is drawn leaves them as the keyframes gain weight.
    let hanging = page.centre(BOBS[1]);
    let (slider, blend) = ("#pinned [type=range]", "one('#pinned [type=text]').value");
    let [left, top, width, _] = page.bounds(slider);
    page.drag([left + width / 2.0, top + 8.0], [width, 0.0]);
    page.wait_for(&format!("{blend} == '1' && !{}", painted(hanging)));
    page.reload();
    page.wait_for(&format!("{blend} == '1' && !{}", painted(hanging)));
    page.click("#pinned .release");
    page.wait_for(&painted(hanging));
    assert_eq!(page.centre(BOBS[1]), hanging);
    page.close();
}

#[test]
fn its_keys_are_listed_in_a_small_window_and_the_slider_leaves_a_paused_run_paused() {
    let Some((_running, mut page)) = Chromium::on(&mut spam(&["--paused"])) else { return };
    page.resize(1024, 700);
    page.wait_for(
        "all('#hints kbd').length == 8 && all('#hints kbd').every((it) => it.getBoundingClientRect().width > 0)",
    );
    page.wait_for("words('#key-list').includes('shoulder torque')");
    page.click("#pinned [type=range]");
    page.wait_for("one('#pinned .overridden') !== null && play.textContent == 'Play' && time.textContent == '0.000 s'");
    page.close();
}

#[test]
fn a_click_on_the_viewport_takes_the_keys_from_a_field() {
    let Some((_running, mut page)) = hanging() else { return };
    page.click("#inspector [data-actuator='p.torque2'] [type=text]");
    let [left, top, ..] = page.bounds("#viewport");
    page.click_at([left + 40.0, top + 60.0]);
    page.key("Down", "d");
    page.wait_for("real('p.energy') > -28");
    page.key("Up", "d");
    page.press(&[" "]);
    page.wait_for("play.textContent == 'Play' && one('#release-all').hidden");
    page.close();
}
