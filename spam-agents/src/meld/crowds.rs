//! The actuators that a host has only on request, or works out from its state: those of crowds, and figures' poses.

use std::collections::BTreeSet;

use spam_core::sorting::CollectOrdered;
use spam_core::{Data, Declare, Matrix, Pose, Value};

use super::compiled::{AvatarId, AvatarSpec, CompiledCast};
use super::host::Host;

/// Outputs that follow from a host's state, and so are not saved.
#[derive(Clone, Debug, Default)]
pub(super) struct Views {
    columns: Vec<Column>,
    poses: Vec<(AvatarId, Pose)>,
}

/// One variable of all the members of a crowd. An avatar that is not here has the first value of its kind.
#[derive(Clone, Debug)]
struct Column {
    spec: usize,
    /// `None` for the stage.
    slot: Option<usize>,
    value: Value,
}

/// The avatars that have actuators: each that is in no crowd, and the members that are `wanted` as `CROWD[7].…` or `CROWD[*].…`.
pub(super) fn with_actuators(compiled: &CompiledCast, wanted: &[String]) -> BTreeSet<AvatarId> {
    let owners: BTreeSet<_> = wanted.iter().filter_map(|name| Some(&name[..=name.find("].")?])).collect_ordered();
    let is_whole = |spec: &&AvatarSpec| !spec.is_crowd || owners.contains(format!("{}[*]", spec.name).as_str());
    let named = owners.iter().filter_map(|name| compiled.find(name));
    compiled.specs.iter().filter(is_whole).flat_map(|spec| spec.ids.clone()).chain(named).collect_ordered()
}

impl Views {
    /// With the columns that are `wanted` as `CROWD.VARIABLE` or `CROWD.*`.
    pub(super) fn new(compiled: &CompiledCast, wanted: &[String]) -> Self {
        let mut columns = Vec::new();
        for (index, spec) in compiled.specs.iter().enumerate().filter(|(_, spec)| spec.is_crowd && !spec.ids.is_empty())
        {
            let slots = compiled.kinds[spec.kind].pose.clone().map(Some).chain([None]);
            let all = slots.map(|slot| Column { spec: index, slot, value: Value::default() });
            let is_wanted = |column: &Column| {
                wanted.contains(&column.name(compiled)) || wanted.contains(&format!("{}.*", spec.name))
            };
            columns.extend(all.filter(is_wanted).map(|column| Column { value: column.read(compiled, None), ..column }));
        }
        let at_rest = |id| Some((id, compiled.kind_of(id).figure.as_ref()?.clip_set.rig.rest().clone()));
        Self { columns, poses: with_actuators(compiled, wanted).into_iter().filter_map(at_rest).collect() }
    }

    pub(super) fn declare<A: 'static>(&self, compiled: &CompiledCast, d: &mut Declare<A>, of: fn(&mut A) -> &mut Self) {
        for (index, column) in self.columns.iter().enumerate() {
            d.output(column.name(compiled), move |it| &mut of(it).columns[index].value).about("for each member");
        }
        for (index, &(id, _)) in self.poses.iter().enumerate() {
            d.output(format!("{}.pose", compiled.name_of(id)), move |it| &mut of(it).poses[index].1);
        }
    }

    pub(super) fn publish(&mut self, host: &Host) {
        self.columns.iter_mut().for_each(|column| column.value = column.read(&host.compiled, Some(host)));
        for (id, pose) in &mut self.poses {
            let at_rest =
                || host.compiled.kind_of(*id).figure.as_ref().map(|figure| figure.clip_set.rig.rest().clone());
            *pose = host.sighting(*id).and_then(|it| it.pose()).or_else(at_rest).unwrap_or_default();
        }
    }
}

impl Column {
    fn name(&self, compiled: &CompiledCast) -> String {
        let spec = &compiled.specs[self.spec];
        format!("{}.{}", spec.name, self.slot.map_or("stage", |slot| &compiled.kinds[spec.kind].body.names[slot]))
    }

    /// A vector of numbers and flags, and a matrix with a row for each vector or rotation.
    fn read(&self, compiled: &CompiledCast, host: Option<&Host>) -> Value {
        let (spec, mut numbers) = (&compiled.specs[self.spec], Vec::new());
        for sighting in spec.ids.clone().map(|id| host?.sighting(id)) {
            let own = |slot: usize| {
                sighting
                    .and_then(|it| it.body)
                    .map_or(&compiled.kinds[spec.kind].body.initial[slot], |body| &body[slot - 1])
            };
            match self.slot.map(own) {
                None => numbers.push(sighting.map_or(0.0, |it| f64::from(it.stage() as u8))),
                Some(&Value::Integer(integer)) => numbers.push(integer as f64),
                Some(&Value::Flag(flag)) => numbers.push(flag.into()),
                Some(value) => numbers.extend(value.components()),
            }
        }
        match numbers.len() / spec.ids.len() {
            1 => numbers.to_value(),
            width => Matrix::new(width, numbers).map(Value::Matrix).unwrap_or_default(),
        }
    }
}
