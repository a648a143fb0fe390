//! `spam agents`.

use std::io::{self, Write};

use spam_core::names::suggest;
use spam_core::{Actuator, AnyAgent, Role};

use super::Failure;
use crate::report::Report;
use crate::scene::{Kind, Registry};

/// What is tried for a required parameter of a kind that gives no example.
const PLACEHOLDERS: [&str; 8] = ["1", "\"\"", "true", "[1, 1]", "[1, 1, 1]", "[]", "{}", "()"];

pub(super) fn list(registry: &Registry, only: Option<&str>, out: &mut impl Write) -> Result<(), Failure> {
    if let Some(name) = only.filter(|&name| !registry.kinds.contains_key(name)) {
        let help = suggest(name, registry.kinds.keys().map(String::as_str));
        return Err(Report::plain(format_args!("there is no kind of agent `{name}`"), help).into());
    }
    let mut kinds = registry.kinds.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
    Ok(kinds.try_for_each(|(name, kind)| describe(registry, name, kind, out))?)
}

fn describe(registry: &Registry, name: &str, kind: &Kind, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{name}")?;
    [&kind.about]
        .into_iter()
        .chain(&kind.example)
        .filter(|line| !line.is_empty())
        .try_for_each(|line| writeln!(out, "  {line}"))?;
    table("Parameters", kind.parameters.iter().map(|(name, help)| [name.to_string(), help.clone()]).collect(), out)?;
    let Some(agent) = sample(registry, kind) else {
        return writeln!(out, "\n  Its actuators depend on its parameters.\n");
    };
    table("Actuators", agent.actuators().iter().map(row).collect(), out)?;
    let abilities = match (agent.can_rewind(), agent.can_save()) {
        (true, true) => "can rewind and save",
        (true, false) => "can rewind, but not save",
        (false, true) => "can save, but not rewind",
        (false, false) => "can neither rewind nor save",
    };
    writeln!(out, "\n  It {abilities}.\n")
}

fn row(actuator: &Actuator) -> [String; 5] {
    let role = match actuator.role() {
        Role::Input => "in",
        Role::Output => "out",
        _ => "in, out",
    };
    let ty = format!("{}{}", actuator.ty(), if actuator.carries_events() { " events" } else { "" });
    [actuator.name(), role, &ty, actuator.unit().unwrap_or_default(), actuator.about().unwrap_or_default()]
        .map(String::from)
}

pub(super) fn table<const N: usize>(title: &str, rows: Vec<[String; N]>, out: &mut impl Write) -> io::Result<()> {
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.first().map_or(Ok(()), |_| writeln!(out, "\n  {title}"))?;
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(widths).filter(|&(_, width)| width > 0).map(|(cell, width)| format!("{cell:width$}"));
        writeln!(out, "    {}", cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

/// An agent of this kind, since only an agent can declare its actuators.
fn sample(registry: &Registry, kind: &Kind) -> Option<AnyAgent> {
    let make = |text| registry.make_alone(kind, text);
    // Listing a kind opens no file.
    if kind.reads_files {
        return None;
    }
    if let Some(example) = &kind.example {
        return make(example.clone())?.value;
    }
    let (mut fields, mut made) = (String::new(), make("()".into())?);
    while let Some(missing) = made.missing {
        (fields, made) = PLACEHOLDERS.iter().find_map(|placeholder| {
            let fields = format!("{fields}r#{missing}: {placeholder},");
            let made = make(format!("({fields})"))?;
            (made.errors.is_empty() || made.missing.is_some_and(|next| next != missing)).then_some((fields, made))
        })?;
    }
    made.value
}
