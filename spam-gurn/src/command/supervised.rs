//! `spam run` in a worker, so that an FMU which crashes, exits or prints spoils nothing.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use super::Failure;
use super::signals::on_signal;

/// The process that does a run.
#[derive(Clone, Default)]
pub(super) struct Runner {
    #[cfg(unix)]
    worker: Option<std::sync::Arc<spam_agents::fmi::supervision::Worker>>,
}

/// Whether a path stands for standard output. In a worker, the system's names for that lead to standard error.
pub(super) fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].iter().any(|it| path == Path::new(it))
}

#[cfg(not(unix))]
pub(super) fn supervised(_: Option<&Path>, run: impl FnOnce(&Runner) -> Result<(), Failure>) -> Result<(), Failure> {
    run(&Runner::default())
}

/// Does `run` in a worker if any FMU is open. Its rows go to the file `out`, or else to standard output.
#[cfg(unix)]
pub(super) fn supervised(out: Option<&Path>, run: impl FnOnce(&Runner) -> Result<(), Failure>) -> Result<(), Failure> {
    use spam_agents::fmi::supervision::{Crash, Role, supervise};
    use spam_agents::fmi::{busy_fmus, is_any_open, remove_temporary_folders};

    /// A panic is not an FMU's fault either.
    struct Retiring(Runner);
    impl Drop for Retiring {
        fn drop(&mut self) {
            self.0.retire();
        }
    }

    let supervisor = match is_any_open().then(supervise) {
        None => return run(&Runner::default()),
        Some(Ok(Role::Worker(worker))) => return run(&Retiring(Runner { worker: Some(worker.into()) }).0),
        Some(Ok(Role::Supervisor(supervisor))) => supervisor,
        Some(Err(cause)) if cause.kind() == io::ErrorKind::Unsupported => {
            // Each FMU then gets a process of its own, which contains its faults as well.
            spam_agents::fmi::isolate_by_default(true);
            return run(&Runner::default());
        }
        Some(Err(cause)) => return Err(Failure::Failed(format!("cannot start a worker: {cause}"))),
    };
    supervisor.interrupter().and_then(on_signal).ok();
    let Crash { cause, unwritten, .. } = match supervisor.wait() {
        Ok(status) => return Err(Failure::Reported(status)),
        Err(crash) => crash,
    };
    remove_temporary_folders();
    let written = match out {
        _ if unwritten.is_empty() => Ok(()),
        Some(path) => File::options().append(true).open(path).and_then(|mut file| file.write_all(&unwritten)),
        None => io::stdout().write_all(&unwritten).and_then(|()| io::stdout().flush()),
    };
    let lost = written.err().map(|cause| format!("; its last rows cannot be written: {cause}")).unwrap_or_default();
    Err(Failure::Failed(match &busy_fmus()[..] {
        [] => format!("the run {cause}, while no FMU was being called{lost}"),
        [only] => format!("agent `{}` failed at {} s: its code {cause}{lost}", only.agent, only.seconds),
        several => format!(
            "the code of {} {cause}{lost}",
            several.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
        ),
    }))
}

impl Runner {
    /// A buffered way to a `file`, or else to standard output.
    pub(super) fn rows(&self, file: Option<File>) -> io::Result<Box<dyn Write + Send>> {
        #[cfg(unix)]
        if let Some(worker) = &self.worker {
            return Ok(Box::new(worker.buffer(file.map_or_else(|| worker.stdout().try_clone(), Ok)?)));
        }
        let out: Box<dyn Write + Send> = file.map_or(Box::new(io::stdout()), |file| Box::new(file));
        Ok(Box::new(BufWriter::with_capacity(1 << 16, out)))
    }

    pub(super) fn is_stdout_terminal(&self) -> bool {
        #[cfg(unix)]
        if let Some(worker) = &self.worker {
            return worker.stdout().is_terminal();
        }
        io::stdout().is_terminal()
    }

    /// Calls `handler` for each interrupt, on another thread.
    pub(super) fn on_interrupt(&self, handler: impl Fn() + Send + 'static) -> io::Result<()> {
        #[cfg(unix)]
        if let Some(worker) = self.worker.clone() {
            let listen = move || loop {
                worker.wait_for_interrupt();
                handler();
            };
            return std::thread::Builder::new().name("signals".into()).spawn(listen).map(drop);
        }
        on_signal(handler)
    }

    /// Says that the process is about to exit of its own will.
    pub(super) fn retire(&self) {
        #[cfg(unix)]
        self.worker.iter().for_each(|worker| worker.retire());
    }
}
