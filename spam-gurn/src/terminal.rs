//! Showing reports and warnings to the person who has called the command.

use std::io::{self, IsTerminal, Write};

use crate::report::{Report, printable};

/// Says on standard error what has come up during a run. With that gone, there is nobody left to tell.
pub(crate) fn warn(text: &str) {
    writeln!(io::stderr(), "warning: {}", printable(text, 600)).ok();
}

/// Shows it on standard error.
pub(crate) fn complain(report: &Report) {
    // With standard error gone, there is nobody left to tell.
    show(report, io::stderr().is_terminal(), &mut io::stderr()).ok();
}

pub(crate) fn show(report: &Report, on_terminal: bool, out: &mut impl Write) -> io::Result<()> {
    if on_terminal && std::env::var_os("NO_COLOR").is_none() {
        write!(out, "{report:#}")
    } else {
        write!(out, "{report}")
    }
}
