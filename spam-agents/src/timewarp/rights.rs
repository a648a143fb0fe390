//! Which host may write what.

use std::collections::BTreeMap;

use spam_core::names::suggest;
use spam_core::sorting::{CollectOrdered, SharedSort};
use spam_core::{Role, Simulation};

use super::action::Action;
use crate::network::digest;

/// By host, the places of the actuators that it may write, in order. `None` lets every host write all.
#[derive(Clone, Debug, Default)]
pub(super) struct Rights(Option<BTreeMap<String, Vec<usize>>>);

impl Rights {
    /// A name that ends in `*` stands for all that start so. Also gives the path and the cause of each that stands for none.
    pub(super) fn new(
        inputs: Option<&BTreeMap<String, Vec<String>>>,
        world: &Simulation,
    ) -> (Self, Vec<(String, String)>) {
        let described = world.actuators().filter_map(|handle| world.describe(handle).ok()).enumerate();
        let writable: Vec<_> = described
            .filter(|(_, (_, it))| it.role() != Role::Output)
            .map(|(place, (name, _))| (place, name))
            .collect();
        let matching = |wanted: &str| {
            let matches = |name: &str| wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start));
            writable.iter().filter(|(_, name)| matches(name)).map(|&(place, _)| place).collect::<Vec<_>>()
        };
        let mut faults = Vec::new();
        let of_host = |(host, names): (&String, &Vec<String>)| {
            for (index, name) in names.iter().enumerate().filter(|(_, name)| matching(name).is_empty()) {
                let help = suggest(name, writable.iter().map(|&(_, name)| name)).unwrap_or_default();
                faults.push((format!("inputs.{host}.{index}"), format!("the world has no input `{name}`; {help}")));
            }
            let mut places: Vec<_> = names.iter().flat_map(|name| matching(name)).collect();
            places.shared_sort();
            places.dedup();
            (host.clone(), places)
        };
        (Self(inputs.map(|inputs| inputs.iter().map(of_host).collect_ordered())), faults)
    }

    pub(super) fn may_write(&self, host: &str, place: usize) -> bool {
        self.0.as_ref().is_none_or(|all| all.get(host).is_some_and(|places| places.binary_search(&place).is_ok()))
    }

    pub(super) fn allow(&self, host: &str, action: &Action) -> bool {
        action.actuator().is_none_or(|place| self.may_write(host, place))
    }

    /// Hosts with other rights would drop other events, so they count as having another world.
    pub(super) fn digest(&self) -> u32 {
        self.0.as_ref().map_or(0, |all| digest(&postcard::to_stdvec(all).expect("it is plain data")) as u32)
    }
}
