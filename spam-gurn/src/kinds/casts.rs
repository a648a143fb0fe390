//! MELD's hosts, whose world is a file of its own format.

use spam_agents::meld::Cast;
use spam_agents::{Meld, MeldSettings};
use spam_core::{AnyAgent, Severity};

use super::hosts::{WorldFile, any_host, check_peer, group_of};
use crate::format::{CAST, check_version};
use crate::report::{Remark, Report};
use crate::scene::{Host, Scene, Workshop};
use crate::syntax::{Decoded, Decoder, Item};

pub(super) fn meld(workshop: &Workshop<'_>, item: &Item) -> Decoded<AnyAgent> {
    let open = |host: Option<&Host<'_>>, place, written: WorldFile| {
        workshop.inner_file(place, &written.world, &written.set, "cast", |file| {
            let (cast, warnings) = cast_of(&file, |name| host.map_or(Ok(()), |host| check_peer(workshop, host, name)))?;
            Ok((cast, file.root.digest(&|_| None), warnings))
        })
    };
    any_host(workshop, item, open, |host, mut settings: MeldSettings, cast| {
        settings.group = group_of(item).into();
        settings.alone |= item.field("alone").is_none() && host.network.is_none();
        Ok(Meld::new(&host.name, &cast, settings).into())
    })
}

/// With its warnings. `check_host` gets each name of a host in it.
fn cast_of(file: &Scene, check_host: impl Fn(&Item) -> Result<(), Remark>) -> Result<(Cast, Report), Report> {
    let Scene { sources, root, .. } = file;
    if root.name() != Some(CAST) {
        return Err(Report::new(sources, vec![Remark::error("a MELD world is `Cast(…)`").at(root.head())]));
    }
    let decoder = Decoder { sources };
    check_version(decoder, root, "cast").map_err(|remark| Report::new(sources, vec![remark]))?;
    let Decoded { value, mistakes, .. } = decoder.decode::<Cast>(root);
    let Some(cast) = value.filter(|_| mistakes.is_empty()) else { return Err(Report::new(sources, mistakes)) };
    let flaws = cast.check().into_iter().map(|flaw| {
        let item = root.nearest(&flaw.path);
        // A whole net would be too much to quote.
        let span = if item.entries().is_empty() { item.span } else { root.nearest_head(&flaw.path) };
        Remark { severity: flaw.severity, ..Remark::error(flaw.cause).at(span) }
    });
    let hosts = [("avatars", "pilot"), ("shared", "owner")].into_iter().flat_map(|(section, field)| {
        root.field(section)
            .map(Item::entries)
            .unwrap_or_default()
            .iter()
            .filter_map(move |entry| entry.value.field(field))
    });
    let report = Report::new(sources, flaws.chain(hosts.filter_map(|name| check_host(name).err())).collect());
    if report.count(Severity::Error) > 0 { Err(report) } else { Ok((cast, report)) }
}
