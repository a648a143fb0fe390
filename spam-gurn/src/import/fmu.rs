//! An FMU's default experiment.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use spam_agents::fmi::{Causality, Description, FmuFile, FmuVariable, Scalar, Variability};
use spam_agents::table::{Cells, Table};
use spam_core::names::suggest;

use super::{Imported, SceneWriter};
use crate::files::{LARGEST_DATA, read_bytes};
use crate::report::Report;

pub(super) fn import(mut writer: SceneWriter<'_>, path: &Path, input: Option<&Path>) -> Result<Imported, Report> {
    let file = FmuFile::open(path).map_err(|cause| Report::plain(format_args!("{}: {cause}", path.display()), None))?;
    let description = file.description();
    let name = writer.name(&path.file_stem().map_or(description.identifier.clone(), |it| it.to_string_lossy().into()));
    writer.agents.push(format!("{name:?}: Fmu(file: {})", writer.path(path)));
    let outputs = description.variables.iter().filter(|variable| variable.causality == Causality::Output);
    writer.record.extend(outputs.map(|output| format!("{:?}", format!("{name}.{}", output.pattern(&output.name)))));
    if let Some(input) = input {
        let (table, columns) = (writer.name("input"), columns(description, input)?);
        let kinds: String =
            columns.iter().map(|(column, cells)| format!("            {column:?}: {cells:?},\n")).collect();
        writer.agents.push(format!("{table:?}: Table(file: {}, columns: {{\n{kinds}        }})", writer.path(input)));
        let link = |column| format!("(from: {:?}, to: {:?})", format!("{table}.{column}"), format!("{name}.{column}"));
        writer.links.extend(columns.keys().map(link));
    }
    Ok(Imported { text: writer.finish(path, description.experiment), warnings: Vec::new(), fmu_agent: Some(name) })
}

/// The actuators that a table's columns drive, and what each must be read as.
fn columns(description: &Description, table: &Path) -> Result<BTreeMap<String, Cells>, Report> {
    let refuse = |cause: String, help| Report::plain(format_args!("{}:{cause}", table.display()), help);

    let inputs =
        description.variables.iter().filter(|it| matches!(it.causality, Causality::Input | Causality::Parameter));
    let named = inputs.flat_map(|input| input.names().map(move |name| (name, input)));
    let by_name: HashMap<_, _> = named.clone().collect();
    let headings = Table::headings_among(&read_bytes(table, LARGEST_DATA)?, |cell| by_name.contains_key(cell))
        .map_err(|error| refuse(format!("{}: {error}", error.line()), None))?;
    let column = |heading: &String| {
        let array = heading.strip_suffix(']').and_then(|it| Some(it.rsplit_once('[')?.0));
        let array = array.and_then(|name| Some((name, *by_name.get(name).filter(|it| !it.dimensions.is_empty())?)));
        match (by_name.get(heading.as_str()), array) {
            (Some(input), _) if input.pattern(heading) != *heading => Err(refuse(
                format!(" the array `{heading}` needs a column for each element"),
                Some(format!("like `{heading}[0]`")),
            )),
            (Some(input), _) => Ok((heading.clone(), cells(input))),
            (None, Some((name, input))) => {
                Ok((if input.scalar.is_real() { name } else { heading }.into(), cells(input)))
            }
            (None, None) => {
                let help = suggest(heading, named.clone().map(|(name, _)| name));
                Err(refuse(format!(" the column `{heading}` is not an input of the FMU"), help))
            }
        }
    };
    headings.iter().map(column).collect()
}

fn cells(input: &FmuVariable) -> Cells {
    match input.scalar {
        real if real.is_real() => match (input.dimensions.is_empty(), input.variability == Variability::Continuous) {
            (true, true) => Cells::Real,
            (true, false) => Cells::Discrete,
            (false, true) => Cells::Vector,
            (false, false) => Cells::DiscreteVector,
        },
        Scalar::UInt64 => Cells::Unsigned,
        Scalar::Boolean => Cells::Flag,
        Scalar::String | Scalar::Binary => Cells::Text,
        _ => Cells::Integer,
    }
}
