//! Which of a scene's agents are hosts, and which network each names.

use spam_core::names::suggest;

use super::registry::{Registry, Wiring};
use super::templates::Templates;
use crate::report::Remark;
use crate::syntax::Item;

/// An agent whose kind is a host's. Names are whole, with those of the sub-graphs around them.
pub(crate) struct Host<'a> {
    pub(crate) name: String,
    pub(crate) item: &'a Item,
    pub(crate) network: Option<(String, &'a Item)>,
}

impl<'a> Host<'a> {
    /// All in a scene. A network that does not exist is a mistake.
    pub(super) fn all(
        root: &'a Item,
        templates: &'a Templates,
        registry: &Registry,
        mistakes: &mut Vec<Remark>,
    ) -> Vec<Self> {
        let inner = templates.instances.iter().map(|instance| (instance.path.join("/") + "/", &instance.body));
        let scopes: Vec<_> = [(String::new(), root)].into_iter().chain(inner).collect();
        let agents = |body: &'a Item| {
            let entries = body.field("agents").map(Item::entries).unwrap_or_default();
            entries.iter().filter_map(|entry| Some((entry.name()?, &entry.value)))
        };
        let wiring = |item: &Item| {
            let built_in = item.name().filter(|&kind| !templates.known.contains_key(kind));
            built_in.and_then(|kind| registry.kinds.get(kind)).map(|kind| kind.wiring)
        };
        let mut hosts = Vec::new();
        for (scope, body) in &scopes {
            for (name, item) in agents(body).filter(|(_, item)| wiring(item) == Some(Wiring::Host)) {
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
                    let unknown = Remark::error(format_args!("there is no network `{wanted}`")).at(field.span);
                    mistakes
                        .extend(found.is_none().then(|| unknown.advise(suggest(wanted, all.map(|(_, name, _)| name)))));
                    // A user's own kind may be a network, if it has the actuators.
                    let is_other =
                        |(_, it): &(_, &Item)| wiring(it).is_some_and(|it| it == Wiring::Host || it == Wiring::None);
                    if found.as_ref().is_some_and(is_other) {
                        let help = Some("a network is a `SimulatedNetwork` or a `Zenoh`");
                        mistakes
                            .push(Remark::error(format_args!("`{wanted}` is no network")).advise(help).at(field.span));
                        return None;
                    }
                    found
                });
                hosts.push(Self { name: format!("{scope}{name}"), item, network });
            }
        }
        hosts
    }

    pub(crate) fn is_on(&self, network: &Item) -> bool {
        self.network.as_ref().is_some_and(|(_, own)| std::ptr::eq(*own, network))
    }
}
