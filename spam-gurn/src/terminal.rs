//! Showing reports and warnings to the person who has called the command.

use std::io::{self, IsTerminal, Write};

use crate::report::{Report, printable};

/// Prints a warning on standard error. A failure to write is ignored, since it could not be reported.
pub(crate) fn warn(text: &str) {
    writeln!(io::stderr(), "warning: {}", printable(text, 600)).ok();
}

/// Prints a report on standard error.
pub(crate) fn print_report(report: &Report) {
    // A failure to write is ignored, since it could not be reported.
    write_report(report, io::stderr().is_terminal(), &mut io::stderr()).ok();
}

pub(crate) fn write_report(report: &Report, on_terminal: bool, out: &mut impl Write) -> io::Result<()> {
    if on_terminal && std::env::var_os("NO_COLOR").is_none() {
        write!(out, "{report:#}")
    } else {
        write!(out, "{report}")
    }
}
