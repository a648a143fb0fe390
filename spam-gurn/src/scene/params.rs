//! A scene's parameters, its look-up tables and its seed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::de::IgnoredAny;
use spam_core::{Constants, Definition, Seed, Time, Value};

use super::context::{BuildContext, Nesting};
use super::files::Files;
use super::lookup::LookupSettings;
use crate::report::{Diagnostic, Span};
use crate::syntax::{Decoded, Decoder, Entry, Item};

pub(super) struct Params {
    pub(super) constants: Arc<Constants>,
    /// See [`BuildContext::contents`].
    pub(super) contents: HashMap<Span, u64>,
}

impl Params {
    /// With `has_lookup_kind`, the scene's `Lookup` agents are functions too.
    pub(super) fn read(
        root: &Item,
        decoder: Decoder<'_>,
        outer: Nesting<'_>,
        has_lookup_kind: bool,
    ) -> Result<Self, Vec<Diagnostic>> {
        let own: Seed = root.field("seed").map_or(Ok(Seed::default()), |seed| whole(decoder.decode(seed)))?;
        let seed = outer.seed.map_or(own, |outer| outer.derive(u64::from(own).to_le_bytes()));
        let mut this = Self { constants: Arc::new(Constants::new(seed)), contents: HashMap::new() };
        root.field("params").map(|params| whole(decoder.decode::<BTreeMap<String, IgnoredAny>>(params))).transpose()?;
        let section = |name| root.field(name).map(Item::entries).unwrap_or_default().iter();
        let is_table = |entry: &&Entry| entry.value.name() == Some("Lookup");

        // A table that needs no parameter can serve to define one.
        let mut tables: Vec<_> =
            section("params").chain(section("agents").filter(|_| has_lookup_kind)).filter(is_table).collect();
        tables.retain(|entry| this.add_table(entry, decoder, outer).is_err());
        let entries: Vec<_> = section("params").filter(|entry| !is_table(entry)).collect();
        let defined = this.add_values(&entries, decoder);
        let is_callable = |entry: &Entry| {
            root.field("params")
                .is_some_and(|it| it.find_text(|text| text.contains(&format!("{}(", name(entry)))).is_some())
        };
        // A parameter that calls a broken table has no fault of its own.
        let failed = tables
            .iter()
            .filter(|entry| defined.is_ok() || is_callable(entry))
            .filter_map(|entry| this.add_table(entry, decoder, outer).err());
        match failed.flatten().collect::<Vec<_>>() {
            errors if errors.is_empty() => defined.map(|()| this),
            errors => Err(errors),
        }
    }

    /// The constants inside one use of a sub-graph, if that has look-up tables of its own. Their agents report what is wrong with them.
    pub(super) fn within(&self, body: &Item, decoder: Decoder<'_>, outer: Nesting<'_>) -> Option<Arc<Constants>> {
        let agents = body.field("agents").map(Item::entries).unwrap_or_default();
        let mut inner = None;
        for entry in agents.iter().filter(|entry| entry.value.name() == Some("Lookup")) {
            let own = inner.get_or_insert_with(|| Self { constants: self.constants.clone(), contents: HashMap::new() });
            own.add_table(entry, decoder, outer).ok();
        }
        inner.map(|it| it.constants)
    }

    fn add_table(&mut self, entry: &Entry, decoder: Decoder<'_>, outer: Nesting<'_>) -> Result<(), Vec<Diagnostic>> {
        let context = BuildContext::new(Decoder { constants: Some(&self.constants), ..decoder }, outer, &[]);
        let made = context
            .decoder
            .decode(&entry.value)
            .and_then(|it: LookupSettings| Files::make(&context, &entry.value, |files| it.table(files)));
        let ((table, _), contents) = (whole(made)?, context.contents.take());
        drop(context);
        self.contents.extend(contents);
        Arc::make_mut(&mut self.constants).set_table(name(entry), table);
        Ok(())
    }

    fn add_values(&mut self, entries: &[&Entry], decoder: Decoder<'_>) -> Result<(), Vec<Diagnostic>> {
        let (mut definitions, mut errors) = (Vec::new(), Vec::new());
        for entry in entries {
            let decoded = Decoder { constants: Some(&self.constants), ..decoder }.decode::<Definition>(&entry.value);
            errors.extend(decoded.errors);
            // What starts like a number is meant as one, or as a time, and is not a text.
            let text = entry.value.text().filter(|text| text.starts_with(|it: char| it.is_ascii_digit()));
            definitions.extend(
                match text.map(|text| text.parse::<Time>().ok().filter(|_| text.ends_with(char::is_alphabetic))) {
                    Some(Some(time)) => Some(Value::Real(time.as_secs_f64()).into()),
                    Some(_) => decoded.value.map(Definition::numeric),
                    None => decoded.value,
                },
            );
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let named: Vec<_> = entries.iter().map(|entry| name(entry)).zip(&definitions).collect();
        let place = |(index, cause): (usize, _)| {
            Diagnostic::error(format_args!("`params.{}`: {cause}", named[index].0)).at(entries[index].value.span)
        };
        let values =
            self.constants.define(&named, "").map_err(|faults| faults.into_iter().map(place).collect::<Vec<_>>())?;
        named.iter().zip(values).for_each(|((name, _), value)| Arc::make_mut(&mut self.constants).set(*name, value));
        Ok(())
    }
}

fn name(entry: &Entry) -> &str {
    entry.name().unwrap_or_default()
}

fn whole<T>(Decoded { value, errors, .. }: Decoded<T>) -> Result<T, Vec<Diagnostic>> {
    value.filter(|_| errors.is_empty()).ok_or(errors)
}
