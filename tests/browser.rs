//! The page, in headless Chromium.

use crate::chromium::Chromium;
use crate::harness::*;

/// The pendulum hanging still, so that the pointer finds its bobs.
fn hanging() -> Option<(Running, Chromium)> {
    let (running, host) = serve(&mut spam(&["--no-open", "--port", "0", "--set", "p.angles=[0, 0]"]));
    let mut page = Chromium::open(&host)?;
    page.wait_for("document.getElementById('bob2')?.style.translate.length > 0");
    Some((running, page))
}

fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    libm::hypot(a[0] - b[0], a[1] - b[1])
}

/// Whether the canvas has paint at this point of the window.
fn painted([x, y]: [f64; 2]) -> String {
    format!(
        "(c => c.getContext('2d').getImageData({x} + 8, {y} - c.getBoundingClientRect().y, 1, 1).data[3] == 255)(picture)"
    )
}

/// The number in the caption of the first plot, which is the energy's.
const ENERGY: &str = "parseFloat(document.querySelector('figcaption b').textContent.replace('−', '-'))";

#[test]
fn a_dragged_bob_follows_the_pointer_and_then_swings_on() {
    let Some((_running, mut page)) = hanging() else { return };
    let pivot = page.centre("picture");
    let arm = distance(page.centre("bob1"), pivot);
    for (bob, [right, up]) in [("bob2", [1.5, 0.6]), ("bob1", [0.8, 0.6])] {
        let (from, to) = (page.centre(bob), [pivot[0] + right * arm, pivot[1] - up * arm]);
        page.mouse("Pressed", from);
        for share in (1..=10).map(|tenth| f64::from(tenth) / 10.0) {
            page.mouse("Moved", [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis])));
        }
        eventually("the bob reached the pointer", || distance(page.centre(bob), to) < 0.5);
        page.wait_for(&painted(to));
        page.mouse("Released", to);
        eventually("it swung to the other side", || page.centre(bob)[0] < pivot[0] - 0.3 * arm);
        page.click("reset");
        eventually("it hung still again", || distance(page.centre("bob2"), [pivot[0], pivot[1] + 2.0 * arm]) < 0.01);
    }
    assert!(page.errors.is_empty(), "{:?}", page.errors);
}

#[test]
fn keys_push_buttons_steer_and_the_slider_blends() {
    let Some((_running, mut page)) = hanging() else { return };
    page.wait_for(&format!("{ENERGY} == -29.43"));
    page.key("Down", "d");
    page.wait_for(&format!("{ENERGY} > -28"));
    page.key("Up", "d");

    page.key("Down", " ");
    page.wait_for("play.textContent == 'Play'");
    ["reset", "step", "step", "step"].into_iter().for_each(|button| page.click(button));
    page.wait_for("time.textContent == '0.025 s'");
    page.key("Down", "+");
    page.wait_for("speed.value == '2'");

    // The dynamics hang still, and what is drawn leaves them as the keyframes gain weight.
    let hanging = page.centre("bob2");
    page.click("blend");
    page.wait_for("!mixer.hidden && document.getElementById('keyframes-weight').textContent == '0.65'");
    page.evaluate("slider.value = 1; slider.oninput()");
    page.wait_for("document.getElementById('dynamics-weight').textContent == '0.00'");
    let is_ghost = painted([hanging[0] + 5.0, hanging[1]]);
    page.wait_for(&format!("!{is_ghost}"));
    page.click("free");
    page.wait_for(&format!("mixer.hidden && {is_ghost}"));
    assert!(page.centre("bob2") == hanging && page.errors.is_empty(), "{:?}", page.errors);
}

#[test]
fn any_scene_is_plotted_and_its_text_stays_text() {
    let folder = Folder::with(
        r#"Scene(clock: (stop: 0.2, step: 0.1), agents: {"v": Variable(value: 3, unit: "<img src=x>")}, record: ["v.value"])"#,
    );
    let (running, host) = serve(&mut folder.command("play", &["--no-open", "--port", "0"]));
    let Some(mut page) = Chromium::open(&host) else { return };
    page.wait_for("document.querySelector('figcaption')?.textContent == 'v.value3.0000 <img src=x>'");
    page.wait_for("stage.hidden && notice.textContent.includes('ended') && !plots.querySelector('img')");
    assert!(page.errors.is_empty(), "{:?}", page.errors);
    drop(running);
    page.wait_for("notice.textContent.includes('connection is lost')");
}

#[test]
fn hosts_are_drawn_side_by_side_and_their_titles_stay_text() {
    let arguments =
        ["play", "examples/shared-pendulum.ron", "--no-open", "--port", "0", "--set", "view-a.title=<img src=x>"];
    let (_running, host) = serve(&mut spam(&arguments));
    let Some(mut page) = Chromium::open(&host) else { return };
    page.wait_for(
        "sketches.querySelector('figcaption')?.textContent == '<img src=x>' && !sketches.querySelector('img')",
    );
    let panels = "[...sketches.querySelectorAll('canvas')]";
    page.wait_for(&format!(
        "{panels}.length == 3 && new Set({panels}.map(c => c.getBoundingClientRect().y)).size == 1"
    ));
    // Each pendulum's pivot is in the middle of its panel, and its upper arm leaves from there.
    let middle = "c.getContext('2d').getImageData(c.width / 2 - 3, c.height / 2 - 3, 6, 6).data";
    page.wait_for(&format!("{panels}.every(c => {middle}.some(channel => channel > 0))"));
    assert!(page.errors.is_empty(), "{:?}", page.errors);
}

#[test]
fn the_shoot_out_is_played_by_key_and_by_click_and_the_visitor_joins_in_mid_draw() {
    let flags =
        ["a-sheriff.script=[]", "c-visitor.script=[]", "b-outlaw.label=<img src=x>"].map(|flag| ["--set", flag]);
    let (_running, host) =
        serve(spam(&["play", "examples/shoot-out.ron", "--no-open", "--port", "0"]).args(flags.concat()));
    let Some(mut page) = Chromium::open(&host) else { return };
    let plotted = |index| format!("parseFloat([...plots.querySelectorAll('figcaption b')].at({index})?.textContent)");
    page.wait_for("buttons.children[1]?.textContent == 'L<img src=x>' && !buttons.querySelector('img')");
    page.key("Down", "a");
    page.wait_for(&format!("{} > 0", plotted(0)));
    page.evaluate("buttons.children[2].click()");
    page.wait_for(&format!("{} == 5 && buttons.children[2].ariaPressed == 'true'", plotted(-2)));
    page.key("Down", "j");
    page.wait_for(&format!("{} == 0", plotted(-2)));
    assert!(page.errors.is_empty(), "{:?}", page.errors);
}
