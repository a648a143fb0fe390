//! Hosts in processes of their own, around one that only relays: `cargo bench --features zenoh --bench zenoh`.
//!
//! It needs Linux, for each process's time, and `ss`, for the bytes in its TCP streams.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/zenoh/cluster.rs"]
mod cluster;
#[allow(dead_code, reason = "likewise")]
#[path = "../tests/harness.rs"]
mod harness;
#[path = "../tests/zenoh/ports.rs"]
mod ports;

use std::process::Command;
use std::time::{Duration, Instant};

use cluster::{Cluster, Process};
use harness::{Folder, Outcome, root};

const COUNTS: [usize; 4] = [2, 4, 8, 16];

/// The seconds that are measured, and the run's stop.
const MEASURED: std::ops::Range<f64> = 4.0..14.0;
const STOP: f64 = 16.0;

/// Each host has an event in each of these periods, in seconds.
const PERIOD: f64 = 0.37;

/// Of one process, so far or in a second: seconds of CPU, and bytes in and out.
type Usage = [f64; 3];

fn usage(processes: &[Process]) -> Vec<Usage> {
    let sockets = Outcome::of(Command::new("ss").arg("-tinpHO")).succeeded().out;
    let of = |process: &Process| {
        let id = process.running.0.id();
        let threads = std::fs::read_dir(format!("/proc/{id}/task")).expect("it is running").flatten();
        let times = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
        let nanoseconds: f64 = times.filter_map(|line| line.split(' ').next()?.parse::<f64>().ok()).sum();
        let own = sockets.lines().filter(|line| line.contains(&format!("pid={id},"))).flat_map(str::split_whitespace);
        let bytes = |field| own.clone().filter_map(|word| word.strip_prefix(field)?.parse::<f64>().ok()).sum();
        [nanoseconds / 1e9, bytes("bytes_received:"), bytes("bytes_sent:")]
    };
    processes.iter().map(of).collect()
}

/// Runs hosts whose agents, links and record are `fields`, and prints a row of their usage. `remark` gets their rows.
fn run(label: &str, count: usize, fields: impl Fn(usize) -> String, remark: impl Fn(&[Vec<Vec<f64>>]) -> String) {
    let cluster = Cluster::until(STOP);
    let relay = format!(r#"agents: {{"net": Zenoh({})}}"#, cluster.listen(0));
    let mut processes = vec![cluster.spawn(cluster.scene("relay", &relay).args(["--set", "clock=(step: 1)"]))];
    for host in 0..count {
        let first = PERIOD * (host + 1) as f64 / count as f64;
        let keys: Vec<_> = (0..(STOP / PERIOD) as usize).map(|it| (first + it as f64 * PERIOD, it % 5)).collect();
        let common =
            format!(r#""net": Zenoh({}), "hand": Keyframes(curve: Step, keys: {keys:?})"#, cluster.connect(count - 1));
        processes.push(
            cluster.spawn(&mut cluster.scene(&format!("h{host}"), &format!("agents: {{{common}, {}", fields(host)))),
        );
    }
    processes[1].reach(MEASURED.start);
    let (before, began) = (usage(&processes), Instant::now());
    std::thread::sleep(Duration::from_secs_f64(MEASURED.end - MEASURED.start));
    let (after, seconds) = (usage(&processes), began.elapsed().as_secs_f64());
    let rate = |process: usize, part: usize| (after[process][part] - before[process][part]) / seconds;
    let mean = |part| (1..=count).map(|process| rate(process, part)).sum::<f64>() / count as f64;
    let rows: Vec<_> = processes.drain(1..).map(|process| process.end().succeeded().rows()).collect();
    println!(
        "| {label} | {count} | {} | {:.1} | {:.1} | {:.1}% | {:.1}% |",
        remark(&rows),
        mean(1) / 1e3,
        mean(2) / 1e3,
        100.0 * mean(0),
        100.0 * rate(0, 0)
    );
}

fn timewarp(count: usize) {
    let world = root().join("examples/worlds/pendulum.ron");
    let fields = |host| {
        format!(
            r#""h{host}": Timewarp(world: {world:?}, network: "net")}},
            links: [(from: "hand.value", to: "h{host}.p.torque1")],
            record: ["hand.value", "h{host}.confirmed_time", "h{host}.p.angle2"]"#
        )
    };
    run("timewarp", count, fields, |hosts| {
        assert!(hosts.iter().all(|rows| rows.last().unwrap()[3] == hosts[0].last().unwrap()[3]), "all end alike");
        delays(hosts, |event, row| row[2] > event[0])
    });
}

/// Each host pilots 50 wanderers, and steers one of the next host's. It watches that host's group, or everybody.
fn meld(count: usize, watches_all: bool) {
    let group = |host| {
        let own = format!(r#"kind: "wanderer", pilot: "h{host}", groups: ["g{host}"]"#);
        format!(r#""one{host}": ({own}), "rest{host}": ({own}, count: 49),"#)
    };
    let set = [format!("avatars={{{}}}", (0..count).map(group).collect::<String>())];
    // The pose is to show an order, once the pilot has applied it.
    let cast = include_str!("../examples/worlds/wanderer.ron").replace("pose: {", r#"pose: {"facing": 0, "#);
    let folder = Folder::with(cast.replace("each: {", r#"each: {"facing": "heading", "#));
    let world = folder.0.path().join("scene.ron");
    let fields = |host| {
        let next = (host + 1) % count;
        let watch = if watches_all { "all".into() } else { format!("g{next}") };
        format!(
            r#""h{host}": Meld(world: {world:?}, set: {set:?}, network: "net", watch: [{watch:?}])}},
            links: [(from: "hand.value", to: "h{host}.one{next}.heading")],
            record: ["hand.value", "h{host}.one{next}.facing"]"#
        )
    };
    let label = if watches_all { "MELD, watching all" } else { "MELD, watching a group" };
    run(label, count, fields, |hosts| delays(hosts, |event, row| row[2] == event[1]));
}

/// From each row in which a hand has moved to the first that confirms it: the median and the longest, in milliseconds.
fn delays(hosts: &[Vec<Vec<f64>>], confirms: impl Fn(&[f64], &[f64]) -> bool) -> String {
    let mut delays = Vec::new();
    for rows in hosts {
        for place in (1..rows.len()).filter(|&it| rows[it][1] != rows[it - 1][1] && MEASURED.contains(&rows[it][0])) {
            let confirmed = rows[place..].iter().find(|row| confirms(&rows[place], row)).expect("it is confirmed");
            delays.push(1e3 * (confirmed[0] - rows[place][0]));
        }
    }
    delays.sort_by(f64::total_cmp);
    format!("{:.0} | {:.0}", delays[delays.len() / 2], delays[delays.len() - 1])
}

fn main() {
    println!("| World | Hosts | Median to confirm, ms | Longest | kB/s in | kB/s out | CPU of a host | Of the relay |");
    println!("|---|---|---|---|---|---|---|---|");
    COUNTS.into_iter().for_each(timewarp);
    [true, false].into_iter().for_each(|watches_all| COUNTS.into_iter().for_each(|count| meld(count, watches_all)));
}
