//! A system of SSP or OSP.

use std::path::Path;

use spam_agents::fmi::ssp::{Component, Connection, Connector, End, System};
use spam_agents::fmi::{Causality, Interface};

use super::{Imported, SceneWriter};
use crate::files::FileStamps;
use crate::report::Report;

pub(super) fn import(mut writer: SceneWriter<'_>, path: &Path) -> Result<Imported, Report> {
    let System { mut experiment, components, connectors, connections, mut warnings, files, .. } =
        System::open(path).map_err(|cause| Report::plain(cause, None))?;
    files.iter().for_each(|file| FileStamps::note(file));
    let component_names: Vec<_> = components.iter().map(|component| writer.name(&component.name)).collect();
    let connector_names: Vec<_> = connectors.iter().map(|connector| writer.name(&connector.name)).collect();
    let actuator = |end: &End| match end {
        End::Component(index, name) => format!("{:?}", format!("{}.{name}", component_names[*index])),
        End::Connector(index) => format!("{:?}", format!("{}.value", connector_names[*index])),
        // No actuator has this name, so the scene is refused with the end in view.
        other => format!("{:?}", format!("{other:?}")),
    };
    // An input with no value must not overwrite the FMUs' own values, so it is commented out.
    let comment_mark = |has_value: bool| if has_value { "" } else { "// " };

    for (name, component) in component_names.iter().zip(&components) {
        writer.agents.push(format!("{name:?}: {}", agent(&writer, component)));
    }
    for (index, Connector { value, unit, is_output, has_value, is_sum, .. }) in connectors.iter().enumerate() {
        let unit = unit.as_ref().map(|unit| format!(", unit: {unit:?}")).unwrap_or_default();
        writer.agents.push(format!(
            "{}{:?}: Variable(value: {value}{unit})",
            comment_mark(*has_value),
            connector_names[index]
        ));
        writer.stewards.extend(is_sum.then(|| format!("{}: (resolve: Sum)", actuator(&End::Connector(index)))));
        writer.record.extend(is_output.then(|| actuator(&End::Connector(index))));
    }
    for Connection { from, to, converts, map, .. } in &connections {
        let comment_mark = comment_mark(!matches!(*from, End::Connector(index) if !connectors[index].has_value));
        let convert = if *converts { "" } else { ", convert: false" };
        let map = map.as_ref().map(|map| format!(", map: {map:?}")).unwrap_or_default();
        writer.links.push(format!("{comment_mark}(from: {}, to: {}{convert}{map})", actuator(from), actuator(to)));
    }
    let lists_outputs = components.iter().any(|component| !component.outputs.is_empty());
    for (index, Component { outputs, file, .. }) in components.iter().enumerate() {
        let all = file.description().variables.iter().filter(|it| it.causality == Causality::Output && !lists_outputs);
        let outputs = outputs.iter().cloned().chain(all.map(|output| output.pattern(&output.name)));
        writer.record.extend(outputs.map(|output| actuator(&End::Component(index, output))));
    }
    let steps =
        components.iter().filter_map(|component| component.step.or(component.file.description().experiment.step));
    experiment.step = experiment.step.or(steps.reduce(f64::min));
    warnings
        .extend(components.iter().filter_map(|component| step_warning(component, component.step.or(experiment.step)?)));
    Ok(Imported { text: writer.finish(path, experiment), warnings, fmu_agent: None })
}

/// A warning, if the component's own solver cannot end on each `step`.
fn step_warning(Component { name, file, .. }: &Component, step: f64) -> Option<String> {
    let own = file.description().internal_step?;
    let count = step / own;
    ((count - count.round()).abs() > 1e-9 * count).then(|| {
        format!(
            "`{name}` gets steps of {step} s, which are not a multiple of its solver's {own} s; give it a `step` that is"
        )
    })
}

fn agent(writer: &SceneWriter<'_>, Component { path, file, params, step, own_process, .. }: &Component) -> String {
    let (description, is_exchanged) = (file.description(), file.description().interface == Interface::ModelExchange);
    let interface = if is_exchanged && description.has_both_interfaces { ", interface: ModelExchange" } else { "" };
    let own_process = if *own_process { ", own_process: true" } else { "" };
    let step = step.filter(|_| !is_exchanged).map(|step| format!(", step: {step:?}")).unwrap_or_default();
    let params: String = params.iter().map(|(name, value)| format!("            {name:?}: {value},\n")).collect();
    let params = if params.is_empty() { params } else { format!(", params: {{\n{params}        }}") };
    format!("Fmu(file: {}{interface}{step}{own_process}{params})", writer.path(path))
}
