//! Which of a scene's agents are hosts, and which network each names.

use std::collections::BTreeMap;

use spam_core::names::suggest;

use super::templates::Templates;
use crate::report::Diagnostic;
use crate::syntax::Item;

/// Where the hosts of a [network](crate::Registry::network) can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// All are in its scene.
    Scene,
    /// They may be in other processes, with which the agent can share the run's time, as a
    /// [`Gateway`](spam_agents::network::Gateway). So a run has one such network at most, in its outermost scene.
    /// Its parameters say where the others are, and are no part of the scene's edition.
    Processes,
}

/// What a kind has to do with the field `network`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NetworkRole {
    None,
    Host,
    Network(Reach),
}

/// An agent whose kind is a host's. Names are whole, with those of the sub-graphs around them.
pub(super) struct Host<'a> {
    pub(super) name: String,
    pub(super) item: &'a Item,
    pub(super) network: Option<Network<'a>>,
}

pub(super) struct Network<'a> {
    pub(super) name: String,
    pub(super) item: &'a Item,
    pub(super) reach: Reach,
}

impl<'a> Host<'a> {
    /// All the hosts in a scene. A network that does not exist is an error.
    pub(super) fn all(
        root: &'a Item,
        templates: &'a Templates,
        kinds: &BTreeMap<&str, NetworkRole>,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<Self> {
        let inner = templates.instances.iter().map(|instance| (instance.path.join("/") + "/", &instance.body));
        let scopes: Vec<_> = [(String::new(), root)].into_iter().chain(inner).collect();
        let agents = |body: &'a Item| {
            let entries = body.field("agents").map(Item::entries).unwrap_or_default();
            entries.iter().filter_map(|entry| Some((entry.name()?, &entry.value)))
        };
        let is_sub_graph = |item: &Item| item.name().is_some_and(|kind| templates.known.contains_key(kind));
        let network_role = |item: &Item| kinds.get(item.name().filter(|_| !is_sub_graph(item))?).copied();
        let mut hosts = Vec::new();
        for (scope, body) in &scopes {
            for (name, item) in agents(body).filter(|(_, item)| network_role(item) == Some(NetworkRole::Host)) {
                let all =
                    scopes.iter().flat_map(|(within, body)| agents(body).map(move |(name, item)| (within, name, item)));
                let network = item.field("network").and_then(|field| {
                    let wanted = field.text()?;
                    // From each scope around the host, the innermost last.
                    let found = all.clone().filter_map(|(within, name, item)| {
                        let whole = format!("{within}{name}");
                        let from = whole.strip_suffix(wanted).filter(|from| from.is_empty() || from.ends_with('/'));
                        from.is_some_and(|from| scope.starts_with(from)).then_some((whole, item))
                    });
                    let found = found.max_by_key(|(whole, _)| whole.len());
                    let unknown = Diagnostic::error(format_args!("there is no network `{wanted}`")).at(field.span);
                    errors.extend(
                        found.is_none().then(|| unknown.with_help(suggest(wanted, all.map(|(_, name, _)| name)))),
                    );
                    let (name, item) = found?;
                    match network_role(item) {
                        Some(NetworkRole::Network(reach)) => Some(Network { name, item, reach }),
                        // Its kind is unknown, and that is the one error to report.
                        None if !is_sub_graph(item) => Some(Network { name, item, reach: Reach::Processes }),
                        _ => {
                            errors.push(no_network(wanted, kinds).at(field.span));
                            None
                        }
                    }
                });
                hosts.push(Self { name: format!("{scope}{name}"), item, network });
            }
        }
        hosts
    }

    /// A warning for a host that names no network, while another host of its world does.
    pub(super) fn lacks_network(&self, hosts: &[Self]) -> Option<Diagnostic> {
        let world = |host: &Self| ["world", "group"].map(|name| host.item.field(name).and_then(Item::text));
        if self.item.field("network").is_some() {
            return None;
        }
        let network =
            hosts.iter().filter(|other| world(other) == world(self)).find_map(|other| other.network.as_ref())?;
        let help = format!("add `network: {:?}`, or give it a `group` of its own", network.name);
        let message = format!("`{}` has no network, so it runs apart from the other hosts of its world", self.name);
        Some(Diagnostic::warning(message).at(self.item.span).with_help(Some(help)))
    }

    pub(super) fn is_on(&self, network: &Item) -> bool {
        self.network.as_ref().is_some_and(|own| std::ptr::eq(own.item, network))
    }
}

fn no_network(name: &str, kinds: &BTreeMap<&str, NetworkRole>) -> Diagnostic {
    let networks =
        kinds.iter().filter(|(_, network_role)| matches!(network_role, NetworkRole::Network(_))).map(|(kind, _)| *kind);
    let help = format!("a network is a `{}`", networks.collect::<Vec<_>>().join("` or a `"));
    Diagnostic::error(format_args!("`{name}` is not a network")).with_help(Some(help))
}
