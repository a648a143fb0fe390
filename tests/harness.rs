//! Starting the command, and reading what it says.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files in one of the project's folders, by their ending.
pub(crate) fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = root().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == ending)).collect();
    assert!(!found.is_empty());
    found
}

pub(crate) fn spam(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spam"));
    command.args(arguments).current_dir(root());
    command
}

/// One of the Rust examples.
pub(crate) fn own_command(name: &str) -> Command {
    let file = format!("examples/{name}{}", std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_BIN_EXE_spam")).with_file_name("").join(file);
    assert!(
        program.is_file(),
        "the examples are built by `cargo test` with no `--test`, or by `cargo build --examples`"
    );
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, err }
    }

    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self
    }

    #[track_caller]
    pub(crate) fn assert_ended(&self, status: i32, says: &[&str]) {
        assert!(
            self.status == Some(status) && says.iter().all(|text| self.err.contains(text)),
            "expected {status} and {says:?}, got {:?} and\n{}",
            self.status,
            self.err
        );
        // The core catches a panic in an agent, so the status does not show it.
        assert!(!self.err.contains("panicked at"), "{}", self.err);
    }

    pub(crate) fn rows(&self) -> Vec<Vec<f64>> {
        self.out.lines().skip(1).map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
    }
}

/// A folder that holds the file `scene.ron`.
pub(crate) struct Folder(pub(crate) tempfile::TempDir);

impl Folder {
    pub(crate) fn with(scene: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::Builder::new().prefix("with space é").tempdir().unwrap();
        std::fs::write(folder.path().join("scene.ron"), scene).unwrap();
        Self(folder)
    }

    /// A copy of the stored files of format 1, in which `scene.ron` is one of their scenes.
    pub(crate) fn of_format_1(scene: &str) -> Self {
        let stored = root().join("tests/formats/1");
        let folder = Self::with(std::fs::read(stored.join(scene)).unwrap());
        for file in stored.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
        }
        folder
    }

    pub(crate) fn command(&self, verb: &str, flags: &[&str]) -> Command {
        let mut command = spam(&[verb, "scene.ron"]);
        command.args(flags).current_dir(&self.0);
        command
    }

    pub(crate) fn call(&self, verb: &str, flags: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(verb, flags))
    }

    /// Calls the command there, on any file.
    pub(crate) fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(spam(arguments).current_dir(&self.0))
    }

    pub(crate) fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }

    pub(crate) fn bytes(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(file)).unwrap_or_default()
    }

    /// The names of all that is in it, in order.
    pub(crate) fn names(&self) -> BTreeSet<String> {
        self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    pub(crate) fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.path().join(file)).unwrap_or_default()
    }
}

/// A process that ends with the test.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[cfg(unix)]
impl Running {
    /// Ctrl-C is `INT`.
    pub(crate) fn signal(&self, name: &str) {
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.0.id())).status().unwrap().success());
    }
}

/// The same call, after a shell has run `setting`, such as a `ulimit`.
#[cfg(unix)]
pub(crate) fn under(setting: &str, command: &Command) -> Outcome {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{setting} && exec \"$0\" \"$@\"")).arg(command.get_program()).args(command.get_args());
    Outcome::of(shell.current_dir(command.get_current_dir().unwrap()))
}

/// Starts a command that serves the page, and gives its address from the host to the secret.
pub(crate) fn serve(command: &mut Command) -> (Running, String) {
    let mut running = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let address = BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let host = address.strip_prefix("http://").unwrap().trim_end_matches('/').to_string();
    assert!(host.starts_with("127.0.0.1:"), "{address}");
    (running, host)
}

/// Waits for something that must come about. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(180), "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The header, and the rows from this one on.
pub(crate) fn from_row(csv: &str, first: usize) -> String {
    csv.split_inclusive('\n').take(1).chain(csv.split_inclusive('\n').skip(1 + first)).collect()
}
