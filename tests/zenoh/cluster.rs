//! Processes that each run one host.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use super::ports::free_port;
use crate::harness::*;

const WORLD: &str = r#"Scene(
    clock: (step: 0.01),
    agents: {"p": DoublePendulum(angles: [0.3, -0.2], tolerance: 1e-11), "score": Variable()},
)"#;

/// Those of `scenes/timewarp-pendulum.ron`, and one that only has to be heard.
const HANDS: [(&str, &str, &str); 3] = [
    ("a", "p.torque1", "[(0, 0), (0.5, 3), (1.2, -2), (2.4, 0)]"),
    ("b", "p.torque2", "[(0, 0), (0.52, -1), (1.2, 0.8), (2.9, 0)]"),
    ("c", "score.value", "[(0, 0), (2, 7)]"),
];

/// In the rows of a [host](Cluster::host).
pub(crate) const ANGLE: usize = 1;
pub(crate) const CONFIRMED: usize = 2;
pub(crate) const SCORE: usize = 3;
pub(crate) const PEERS: usize = 4;
pub(crate) const OFFSET: usize = 5;
pub(crate) const DRIFT: usize = 6;

pub(crate) struct Cluster {
    pub(crate) folder: Folder,
    pub(crate) port: u16,
    stop: f64,
}

pub(crate) struct Process {
    pub(crate) running: Running,
    /// Of its standard output and its standard error.
    files: [PathBuf; 2],
}

impl Cluster {
    pub(crate) fn until(stop: f64) -> Self {
        let folder = Folder::with("");
        folder.write("world.ron", WORLD);
        Self { folder, port: free_port(), stop }
    }

    pub(crate) fn listen(&self, wait_for: usize) -> String {
        format!(r#"listen: ["tcp/127.0.0.1:{}"], wait_for: {wait_for}"#, self.port)
    }

    pub(crate) fn connect(&self, wait_for: usize) -> String {
        self.listen(wait_for).replace("listen", "connect")
    }

    /// The command for a scene with these fields besides its clock.
    pub(crate) fn scene(&self, name: &str, fields: &str) -> Command {
        let file = format!("{name}.ron");
        self.folder.write(&file, format!("Scene(clock: (stop: {}, step: 0.01), {fields})", self.stop));
        let mut command = spam(&["run", &file]);
        command.current_dir(&self.folder.0);
        command
    }

    /// The command for host `a`, `b` or `c` with its hand, and with these parameters of its network.
    pub(crate) fn host(&self, name: &str, network: &str) -> Command {
        let (_, actuator, keys) = HANDS.into_iter().find(|(host, ..)| *host == name).unwrap();
        let fields = format!(
            r#"agents: {{
                "net": Zenoh({network}),
                "{name}": Timewarp(world: "world.ron", network: "net"),
                "hand": Keyframes(curve: Step, keys: {keys}),
            }},
            links: [(from: "hand.value", to: "{name}.{actuator}")],
            record: ["{name}.p.angle2", "{name}.confirmed.p.angle2", "{name}.score.value", "{name}.peers", "net.clock_offset", "net.drift"]"#
        );
        self.scene(name, &fields)
    }

    pub(crate) fn start(&self, name: &str, network: &str) -> Process {
        self.spawn(&mut self.host(name, network))
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Process {
        let files = ["out", "err"].map(|ending| self.folder.0.path().join(format!("{}.{ending}", fastrand::u64(..))));
        let [out, err] = files.each_ref().map(|path| File::create(path).unwrap());
        Process { running: Running(command.stdout(out).stderr(err).spawn().unwrap()), files }
    }

    /// The lower arm's angle at `time`, with both hands on one pendulum and no network.
    pub(crate) fn truth(&self, time: f64) -> f64 {
        let [(_, first, one), (_, second, other), _] = HANDS;
        let fields = format!(
            r#"agents: {{
                "p": DoublePendulum(angles: [0.3, -0.2], tolerance: 1e-11),
                "one": Keyframes(curve: Step, keys: {one}),
                "other": Keyframes(curve: Step, keys: {other}),
            }},
            links: [(from: "one.value", to: "{first}"), (from: "other.value", to: "{second}")],
            record: ["p.angle2"]"#
        );
        let mut command = self.scene("truth", &fields);
        Outcome::of(command.args(["--set", &format!("clock.stop={time}")])).succeeded().rows().pop().unwrap()[1]
    }

    /// All end with one world, which is confirmed and has lost no event of the two hands.
    #[track_caller]
    pub(crate) fn assert_agreed<const N: usize>(&self, processes: [Process; N]) -> [Outcome; N] {
        let outcomes = processes.map(|process| process.end().succeeded());
        let lasts = outcomes.each_ref().map(|outcome| outcome.rows().pop().unwrap());
        let said = outcomes.each_ref().map(|outcome| &outcome.err);
        for last in &lasts {
            assert!(last[..PEERS] == lasts[0][..PEERS] && last[ANGLE] == last[CONFIRMED], "{lasts:?} {said:?}");
            assert!(last[0] == self.stop && (last[ANGLE] - self.truth(self.stop)).abs() < 1e-7, "{lasts:?} {said:?}");
        }
        outcomes
    }

    /// Has `name` issued a certificate for 127.0.0.1 by the authority in a folder, and gives the parameter for it.
    pub(crate) fn certify(&self, authority: &str, name: &str) -> String {
        let mut script = Command::new(root().join("examples/zenoh/certificates.sh"));
        Outcome::of(script.args([authority, name, "127.0.0.1"]).current_dir(&self.folder.0)).succeeded();
        format!(
            r#"tls: (authority: "ours/authority.pem", certificate: "{authority}/{name}.pem", key: "{authority}/{name}.key")"#
        )
    }
}

impl Process {
    fn so_far(&self, status: Option<i32>) -> Outcome {
        let [mut out, err] = self.files.each_ref().map(|path| std::fs::read_to_string(path).unwrap());
        out.truncate(out.rfind('\n').unwrap_or(0));
        Outcome { status, out, err }
    }

    #[track_caller]
    pub(crate) fn reach(&self, time: f64) {
        eventually(&format!("it is at {time} s"), || self.so_far(None).rows().last().is_some_and(|row| row[0] >= time));
    }

    #[track_caller]
    pub(crate) fn say(&self, text: &str) {
        eventually(&format!("it says {text:?}"), || self.so_far(None).err.contains(text));
    }

    pub(crate) fn signal(&self, name: &str) {
        Outcome::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.running.0.id())])).succeeded();
    }

    #[track_caller]
    pub(crate) fn end(mut self) -> Outcome {
        eventually("it ends", || self.running.0.try_wait().unwrap().is_some());
        let status = self.running.0.wait().unwrap().code();
        self.so_far(status)
    }
}

impl Drop for Process {
    /// One process often fails for what another has done.
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Another process is at {:?}, and has said: {}", self.running.0.try_wait(), self.so_far(None).err);
        }
    }
}

/// The values that a column takes, one after another.
pub(crate) fn course(outcome: &Outcome, column: usize) -> Vec<f64> {
    let mut values: Vec<_> = outcome.rows().iter().map(|row| row[column]).collect();
    values.dedup();
    values
}
