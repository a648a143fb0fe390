//! `spam agents FILE.fmu`.

use std::io::Write;
use std::path::Path;

use spam_agents::fmi::{Capabilities, Causality, Description, Experiment, Extent, FmuFile, FmuVariable};

use super::Failure;
use super::agents::table;
use crate::report::Report;

/// Of a longer text from the file, only this many characters are shown.
const LONGEST: usize = 80;

pub(super) fn describe(path: &Path, out: &mut impl Write) -> Result<(), Failure> {
    let file = FmuFile::open(path).map_err(|cause| Report::plain(format_args!("{}: {cause}", path.display()), None))?;
    let description @ Description { model, about, capabilities, experiment, variables, .. } = file.description();
    let further = if description.has_both_interfaces { " and model exchange" } else { "" };
    writeln!(
        out,
        "{}\n  An FMU for {}{further}, of FMI {}.",
        line(model),
        description.interface,
        description.fmi_version()
    )?;
    [about].into_iter().filter(|about| !about.is_empty()).try_for_each(|about| writeln!(out, "  {}", line(about)))?;
    let Experiment { start, stop, step, tolerance, .. } = *experiment;
    let settings = [("start", start), ("stop", stop), ("step", step), ("tolerance", tolerance)];
    let settings = settings.into_iter().filter_map(|(name, value)| Some([name.into(), format!("{:?}", value?)]));
    table("Default experiment", settings.collect(), out)?;
    let sections = [
        ("Parameters", &[Causality::StructuralParameter, Causality::Parameter][..]),
        ("Inputs", &[Causality::Input]),
        ("Outputs", &[Causality::Output]),
        ("Other variables", &[Causality::CalculatedParameter, Causality::Local, Causality::Independent]),
    ];
    for (title, causalities) in sections {
        let chosen = variables.iter().filter(|variable| causalities.contains(&variable.causality));
        table(title, chosen.map(|variable| row(description, variable)).collect(), out)?;
    }
    table("Capabilities", abilities(capabilities).map(|ability| [ability.into()]).collect(), out)?;
    match file.binary() {
        Ok(_) => writeln!(out, "\n  It has binaries for {}.\n", line(&file.platforms().join(", ")))?,
        Err(_) if file.has_sources() => {
            writeln!(out, "\n  It has no binary for this platform, so its sources are compiled.\n")?
        }
        Err(cause) => writeln!(out, "\n  It cannot run here: {}.\n", plain(&cause.to_string()))?,
    }
    Ok(())
}

fn row(description: &Description, variable: &FmuVariable) -> [String; 7] {
    let name = |place: &usize| description.variables[*place].name.clone();
    let extent = |extent: &Extent| match extent {
        Extent::Fixed(length) => format!("[{length}]"),
        Extent::Variable(place) => format!("[{}]", name(place)),
        _ => "[?]".into(),
    };
    let FmuVariable { scalar, dimensions, variability, start, unit, about, follows, .. } = variable;
    let follows: Vec<_> = follows.iter().take(LONGEST).map(name).collect();
    [
        plain(&variable.names().collect::<Vec<_>>().join(" = ")),
        line(&format!("{scalar:?}{}", dimensions.iter().map(extent).collect::<String>())),
        format!("{variability:?}").to_lowercase(),
        line(&start.join(" ")),
        line(unit.as_deref().unwrap_or_default()),
        line(&if follows.is_empty() { String::new() } else { format!("follows {}", follows.join(", ")) }),
        line(about),
    ]
}

fn abilities(can: &Capabilities) -> impl Iterator<Item = &'static str> {
    let all = [
        (true, if can.variable_step { "steps of any size" } else { "steps of one size only" }),
        (can.once_per_process, "one instance in a process only"),
        (can.rewinds, "gets and sets its state"),
        (can.saves, "serialises its state"),
        (can.output_derivatives > 0, "gives derivatives of its outputs"),
        (can.input_derivatives, "takes derivatives of its inputs"),
        (can.intermediate_update, "intermediate update"),
        (can.event_mode, "event mode"),
        (can.early_return, "early return"),
        (can.directional_derivatives, "gives directional derivatives"),
    ];
    all.into_iter().filter_map(|(has, ability)| has.then_some(ability))
}

/// The text with no control characters, which a terminal would obey.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn line(text: &str) -> String {
    plain(&text.char_indices().nth(LONGEST).map_or(text.into(), |(end, _)| format!("{}…", &text[..end])))
}
