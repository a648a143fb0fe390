//! What the page costs: `cargo bench --bench page`. It needs Chromium, and Linux for the server's memory.

#[path = "../tests/page/browser.rs"]
mod browser;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/page/chromium.rs"]
mod chromium;
#[allow(dead_code, reason = "likewise")]
#[path = "../tests/harness.rs"]
mod harness;
#[allow(dead_code, reason = "likewise")]
#[path = "../tests/page/http.rs"]
mod http;
#[allow(dead_code, reason = "likewise")]
#[path = "../tests/page/tab.rs"]
mod tab;

use std::process::Command;
use std::time::{Duration, Instant};

use chromium::Chromium;
use harness::{Folder, Running, serve, spam};
use serde_json::json;
use tab::Tab;

const AGENTS: usize = 10_000;
const ROUNDS: usize = 9;

fn main() {
    let mut page = Chromium::open("").expect("there is a browser");
    let ring = ring();
    open_large(&mut page, &ring);
    println!(
        "\nAn unpaced run, in simulated seconds a second (medians of {ROUNDS} rounds, with and without the page in turn)"
    );
    slow_down(&mut page, "10,000 agents", &mut ring.command("play", &[]));
    slow_down(&mut page, "the pendulum", &mut spam(&[]));
    slow_down(&mut page, "the shoot-out", &mut spam(&["play", "examples/shoot-out.ron"]));
    memory(&mut page);
    page.close();
}

/// Each agent follows the one before.
fn ring() -> Folder {
    let agent = |n| {
        format!(
            r#""a{n}": Ode(inputs: {{"u": 0}}, states: {{"x": (start: {n}, rate: "u - x")}}, solver: Euler(step: 0.01)),"#
        )
    };
    let link = |n| format!(r#"(from: "a{n}.x", to: "a{}.u"),"#, (n + 1) % AGENTS);
    let (agents, links): (String, String) = (0..AGENTS).map(|n| (agent(n) + "\n", link(n) + "\n")).unzip();
    Folder::with(format!(
        r#"Scene(clock: (step: 0.01), agents: {{{agents}}}, links: [{links}], record: ["a0.x", "a1.x"])"#
    ))
}

fn start(command: &mut Command, speed: &str) -> (Running, String) {
    serve(command.args(["--no-open", "--port", "0", "--threads", "1", "--speed", speed]))
}

fn open_large(page: &mut Chromium, ring: &Folder) {
    println!("A ring of {AGENTS} agents, playing");
    let mut timed = |what: &str, done: &str, act: &mut dyn FnMut(&mut Chromium)| {
        let began = Instant::now();
        act(page);
        page.wait_for(done);
        println!("  {what:<50} {:>5} ms", began.elapsed().as_millis());
    };
    let mut running = None;
    timed(
        "from the command to values, plots and a graph",
        "real('a0.x') >= 0 && !!one('.box') && !!one('.plot canvas')",
        &mut |page| {
            page.visit(&running.insert(start(&mut ring.command("play", &[]), "1")).1);
        },
    );
    timed("scrolling to the end of the inspector", "real('a9999.x') >= 0", &mut |page| {
        _ = page.evaluate("inspector.scrollTop = 1e9")
    });
    timed("a search", "real('a4321.x') >= 0", &mut |page| page.enter("#search", "a4321"));
    timed("an override", "real('a4321.x') == -5", &mut |page| page.enter("[data-actuator='a4321.x'] input", "-5"));
    timed("picking a steward, and the graph around it", "!why.hidden && !!one('.port.picked')", &mut |page| {
        page.click("[data-actuator='a4321.u'] .name")
    });
    timed("a new plot", "all('#plots output').length == 3", &mut |page| page.click("[data-actuator='a4321.u'] .plot"));
    timed("opening the timeline", "!!one('#timeline .steps')", &mut |page| page.click("#timeline-tab"));
    timed("a pause", "play.textContent == 'Play'", &mut |page| page.click("#play"));
}

fn slow_down(page: &mut Chromium, name: &str, command: &mut Command) {
    let (_running, host) = start(command, "max");
    let mut rates = [Vec::new(), Vec::new()];
    for is_attached in [false, true].repeat(ROUNDS) {
        page.visit(if is_attached { &host } else { "" });
        std::thread::sleep(Duration::from_secs(1));
        let now = || {
            let mut tab = Tab::open(&host);
            tab.watch = json!({});
            (tab.until(|seen| seen["status"].is_object())["status"]["time"].as_f64().unwrap(), Instant::now())
        };
        let (from, began) = now();
        std::thread::sleep(Duration::from_secs(2));
        let (to, ended) = now();
        rates[usize::from(is_attached)].push((to - from) / (ended - began).as_secs_f64());
    }
    let [alone, attached] = rates.map(|mut rates| *rates.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!(
        "  {name:<15} {alone:>9.2} alone, {attached:>9.2} with the page: {:.1}% slower",
        100.0 * (1.0 - attached / alone)
    );
    page.visit("");
}

fn memory(page: &mut Chromium) {
    println!("\nThe pendulum at 60 times the clock\n  minutes  server, MiB  page's heap, MiB  page's nodes");
    let (running, host) = start(&mut spam(&[]), "60");
    page.visit(&host);
    for minutes in (1..=6).map(|count| 10 * count) {
        page.wait_for(&format!("parseFloat(time.textContent) >= {}", 60 * minutes));
        page.call("HeapProfiler.collectGarbage", json!({}));
        let heap = page.call("Runtime.getHeapUsage", json!({}))["usedSize"].as_f64().unwrap() / 1024.0 / 1024.0;
        let status = std::fs::read_to_string(format!("/proc/{}/status", running.0.id())).unwrap_or_default();
        let resident = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
        let nodes = page.call("Memory.getDOMCounters", json!({}))["nodes"].to_string();
        println!("  {minutes:>7} {:>12.1} {heap:>17.2} {nodes:>13}", resident.unwrap_or(f64::NAN) / 1024.0);
    }
    page.visit("");
}
