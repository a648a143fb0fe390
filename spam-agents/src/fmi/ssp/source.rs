//! The files that a description refers to.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::fmi::error::FmuResult;
use crate::fmi::xml::{self, Element};
use crate::fmi::{FmuError, archive};

/// The description in a package, unless another is named.
pub(super) const DEFAULT: &str = "SystemStructure.ssd";

/// The file in a source that libcosim would run in a process of its own, on this machine.
pub(super) fn proxied(uri: &str) -> Option<&str> {
    let (host, file) = uri.strip_prefix("proxyfmu://")?.split_once("?file=")?;
    matches!(host.split(':').next(), Some("localhost" | "127.0.0.1")).then_some(file)
}

/// Where the `source` of an element leads from the folder `base`, and its fragment.
pub(super) fn resolve(element: Element<'_>, base: &Path) -> FmuResult<(PathBuf, Option<String>)> {
    let uri = element.required("source")?;
    let uri = proxied(uri).unwrap_or(uri);
    let (relative, fragment) = uri.split_once('#').map_or((uri, None), |(path, fragment)| (path, Some(fragment)));
    if relative.is_empty() || relative.starts_with('/') || relative.split('/').next().is_some_and(|it| it.contains(':'))
    {
        return Err(element.fault(format_args!("the source `{uri:.200}` is not supported; only a relative path is")));
    }
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    // No file system can take a step up inside an archive.
    let mut path = base.to_path_buf();
    for step in decode(relative).split(['/', '\\']).filter(|step| !matches!(*step, "" | ".")) {
        match path.components().next_back() {
            Some(Component::Normal(_)) if step == ".." => _ = path.pop(),
            _ => path.push(step),
        }
    }
    Ok((path, fragment.map(decode)))
}

/// Makes something of a document whose root must be called `name`.
pub(super) fn read<T>(path: &Path, name: &str, make: impl FnOnce(Element<'_>) -> FmuResult<T>) -> FmuResult<T> {
    let bytes = archive::read(path).map_err(|cause| FmuError::new(format_args!("{}: {cause}", path.display())))?;
    xml::read(&bytes, |root| make(checked(root, name)?)).map_err(|fault| fault.within(path.display()))
}

/// The root of a document, or of one that is inside another.
pub(super) fn checked<'a>(root: Element<'a>, name: &str) -> FmuResult<Element<'a>> {
    if root.name() != name {
        return Err(root.fault(format_args!("expected `{name}`, found `{:.60}`", root.name())));
    }
    match root.text("version").unwrap_or("1.0") {
        _ if name.starts_with("Osp") => Ok(root),
        version if version.starts_with("1.") || version.starts_with("2.") => Ok(root),
        version => Err(root.fault(format_args!("SSP {version:.20} is not supported; 1.0 and 2.0 are"))),
    }
}

/// Refuses a child that is none of these. Those that the standard has only for people and tools are always allowed.
pub(super) fn allow(element: Element<'_>, names: &[&str]) -> FmuResult<()> {
    let is_passive = |name: &str| {
        name.ends_with("Geometry") || matches!(name, "Annotations" | "MetaData" | "Signature" | "GraphicalElements")
    };
    match element.children().find(|child| !names.contains(&child.name()) && !is_passive(child.name())) {
        Some(child) => {
            Err(child.fault(format_args!("`{:.60}` in a `{}` is not supported", child.name(), element.name())))
        }
        None => Ok(()),
    }
}
