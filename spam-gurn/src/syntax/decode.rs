//! From a tree to any type that serde can make, with every error in its place.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use spam_core::Constants;

use super::error::{DECIMAL_POINT, DecodeError};
use super::formulas::Wanted;
use super::numbers::plain_digits;
use super::{Bracket, Entry, Item, Shape};
use crate::report::{Diagnostic, Source, Span};

/// How many errors are looked for within one item.
const MOST_ERRORS: usize = 20;

/// Among no more entries than this, a repeated key is found sooner by comparing than by hashing.
const FEW_ENTRIES: usize = 12;

/// The result of decoding an item.
pub(crate) struct Decoded<T> {
    /// After errors, the value is made without the fields that hold them, if it can be.
    pub(crate) value: Option<T>,
    pub(crate) errors: Vec<Diagnostic>,
    /// A required field that was left out.
    pub(crate) missing: Option<&'static str>,
}

impl<T> Decoded<T> {
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Decoded<U> {
        Decoded { value: self.value.map(change), errors: self.errors, missing: self.missing }
    }

    /// Applies `make` to the value, if there were no errors.
    pub(crate) fn and_then<U>(self, make: impl FnOnce(T) -> Result<U, Diagnostic>) -> Decoded<U> {
        let Self { value, mut errors, missing } = self;
        let made = value.filter(|_| errors.is_empty()).map(make);
        let value = made.transpose().unwrap_or_else(|diagnostic| {
            errors.push(diagnostic);
            None
        });
        Decoded { value, errors, missing }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a> {
    pub(crate) sources: &'a [Arc<Source>],
    /// With these, a formula can stand for a value.
    pub(crate) constants: Option<&'a Arc<Constants>>,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(sources: &'a [Arc<Source>]) -> Self {
        Self { sources, constants: None }
    }

    /// A path is relative to the file that names it, at `place`.
    pub(crate) fn path(self, place: Span, written: &str) -> PathBuf {
        let source = &self.sources[place.source];
        Path::new(if source.is_argument { &self.sources[0].name } else { &source.name })
            .with_file_name("")
            .join(written)
    }

    pub(crate) fn decode<T: DeserializeOwned>(self, item: &Item) -> Decoded<T> {
        let mut value = None;
        let outcome =
            self.read_until_no_new_error(item, &mut |item| T::deserialize(item).map(|read| value = Some(read)));
        outcome.map(|()| value.expect("it has been read"))
    }

    /// Serde stops at its first error.
    /// So the entry at fault is left out and the item is read again, until no new error shows.
    fn read_until_no_new_error(
        self,
        item: &Item,
        read: &mut dyn FnMut(ItemDeserializer<'_>) -> Outcome<()>,
    ) -> Decoded<()> {
        let (mut skipped, mut errors, mut missing) = (Vec::new(), Vec::new(), None);
        let shortened = Cell::new(false);
        loop {
            let attempt =
                Attempt { sources: self.sources, constants: self.constants, skipped: &skipped, shortened: &shortened };
            let whole = ItemDeserializer { item, attempt: &attempt, keeps_texts: false };
            let Err(error) = read(whole) else {
                return Decoded { value: (!shortened.get()).then_some(()), errors, missing };
            };
            let error = whole.placed(error).0;
            missing = missing.or(error.missing);
            errors.extend((!error.is_consequence).then_some(error.diagnostic));
            match error.entry_to_skip.filter(|_| errors.len() < MOST_ERRORS) {
                Some(entry_to_skip) => skipped.push(entry_to_skip),
                None => return Decoded { value: None, errors, missing },
            }
        }
    }
}

struct Attempt<'a> {
    sources: &'a [Arc<Source>],
    constants: Option<&'a Arc<Constants>>,
    skipped: &'a [Span],
    /// Whether a list has lost an element, so that indices into it mean nothing.
    shortened: &'a Cell<bool>,
}

#[derive(Clone, Copy)]
struct ItemDeserializer<'a> {
    item: &'a Item,
    attempt: &'a Attempt<'a>,
    /// Whether a text that could be a formula is passed on as it is.
    keeps_texts: bool,
}

type Outcome<T> = Result<T, DecodeError>;

impl<'a> ItemDeserializer<'a> {
    fn of(self, item: &'a Item) -> Self {
        Self { item, ..self }
    }

    /// Has `read` read this item, or its value if it is a formula.
    #[inline]
    fn evaluated<T>(self, wanted: Wanted, read: impl FnOnce(ItemDeserializer<'_>) -> Outcome<T>) -> Outcome<T> {
        let value = self.value_of_formula(wanted)?;
        read(value.as_ref().map_or(self, |item| ItemDeserializer { item, keeps_texts: true, ..self }))
    }

    #[inline(never)]
    fn value_of_formula(self, wanted: Wanted) -> Outcome<Option<Item>> {
        let may_be_formula = match self.item.shape {
            Shape::Text(_) => wanted == Wanted::Number || !self.keeps_texts,
            Shape::Word(_) => true,
            _ => false,
        };
        let Some(constants) = self.attempt.constants.filter(|_| may_be_formula) else { return Ok(None) };
        Ok(self.item.evaluated(constants, wanted)?)
    }

    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self).map_err(|error| self.placed(error))
    }

    /// Gives this item's place to a fault that has none yet.
    #[cold]
    fn placed(self, mut error: DecodeError) -> DecodeError {
        if error.0.diagnostic.spans.is_empty() {
            error.0.diagnostic.spans.push(self.item.head());
            error.0.is_consequence = self.item.entries().iter().any(|entry| self.is_skipped(entry));
        }
        error
    }

    fn is_skipped(self, entry: &Entry) -> bool {
        self.attempt.skipped.contains(&entry.head())
    }

    fn mismatch(self, expected: impl fmt::Display) -> DecodeError {
        de::Error::custom(format_args!("expected {expected}, found {}", self.item.describe()))
    }

    fn is_keyed(self) -> bool {
        self.item.entries().first().is_some_and(|entry| entry.key.is_some())
    }

    /// What is in `Name(this)`.
    fn only_entry(self) -> Option<Self> {
        match (self.item.bracket(), self.item.entries()) {
            (Some(Bracket::Round), [Entry { key: None, value }]) => Some(self.of(value)),
            _ => None,
        }
    }

    fn number<T: std::str::FromStr>(self, expected: &str) -> Outcome<T> {
        let Shape::Number(digits) = &self.item.shape else { return Err(self.mismatch(expected)) };
        plain_digits(digits).parse().map_err(|_| self.mismatch(expected))
    }

    fn real(self) -> Outcome<f64> {
        Some(self.number::<f64>("a number")?)
            .filter(|real| real.is_finite())
            .ok_or_else(|| self.mismatch("a finite number"))
    }

    /// A time is read by its decimal digits, which an `f64` would round.
    fn time<'de, V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let is_formula = |text: &str| self.attempt.constants.is_some_and(|it| it.is_formula_of_time(text));
        self.evaluated(if self.item.text().is_some_and(is_formula) { Wanted::Number } else { Wanted::Text }, |this| {
            match &this.item.shape {
                Shape::Number(digits) => visitor.visit_str(&plain_digits(digits)),
                Shape::Text(text) => visitor.visit_str(text),
                _ => Err(this.mismatch(&visitor as &dyn Expected)),
            }
        })
    }

    fn any<'de, V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match &self.item.shape {
            Shape::Number(_) => visitor.visit_f64(self.real()?),
            Shape::Text(text) => visitor.visit_str(text),
            Shape::Word(word) if matches!(&**word, "true" | "false") => visitor.visit_bool(&**word == "true"),
            Shape::Word(_) if self.attempt.sources[self.item.span.source].is_argument => self.deserialize_str(visitor),
            Shape::Word(word) if matches!(&*word.to_lowercase(), "true" | "false") => {
                Err(self.mismatch("`true` or `false`, in lower case"))
            }
            _ if self.item.name().is_some() => visitor.visit_enum(self),
            Shape::Group(group) if group.bracket == Bracket::Curly || self.is_keyed() => {
                visitor.visit_map(self.entries(None, false))
            }
            _ => visitor.visit_seq(self.entries(None, false)),
        }
    }

    fn tuple<'de, V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        match self.item.entries().len() {
            _ if matches!(self.item.bracket(), None | Some(Bracket::Curly)) || self.is_keyed() => {
                Err(self.mismatch(format_args!("{length} values in brackets")))
            }
            found if found != length => {
                let help = (found > length && self.may_have_decimal_comma()).then_some(DECIMAL_POINT);
                Err(Diagnostic::error(format_args!("expected {length} values, found {found}")).with_help(help).into())
            }
            _ => visitor.visit_seq(self.entries(None, false)),
        }
    }

    #[inline(never)]
    fn named_fields(self, fields: &'static [&'static str]) -> Outcome<Entries<'a>> {
        let is_bare = self.item.entries().is_empty()
            && (self.item.name().is_some() || self.item.bracket() == Some(Bracket::Round));
        if is_bare || (self.is_keyed() && self.item.bracket() == Some(Bracket::Round)) {
            return Ok(self.entries(Some(fields), false));
        }
        Err(self.mismatch(format_args!("named fields like `({}: …)`", fields.first().unwrap_or(&"name"))))
    }

    #[cold]
    fn no_variant(self, variants: &[&str]) -> DecodeError {
        match &self.item.shape {
            Shape::Text(text) if variants.contains(&&**text) => self.mismatch(format_args!("`{text}` with no quotes")),
            _ => self.mismatch(format_args!("one of `{}`", variants.join("`, `"))),
        }
    }

    /// `1.0` or `1e3`, as far as a real holds every whole number.
    fn whole_real(self) -> Option<i64> {
        self.real().ok().filter(|real| real.fract() == 0.0 && real.abs() < 9e15).map(|real| real as i64)
    }

    /// Whether two of its numbers have only a comma between them, as the halves of `1,5` have.
    fn may_have_decimal_comma(self) -> bool {
        let is_number = |entry: &Entry| matches!(entry.value.shape, Shape::Number(_));
        let mut pairs = self.item.entries().windows(2).filter(|pair| pair.iter().all(is_number));
        pairs.any(|pair| pair[0].value.span.end + 1 == pair[1].value.span.start)
    }

    fn entries(self, fields: Option<&'static [&'static str]>, can_shorten: bool) -> Entries<'a> {
        Entries { node: self, rest: self.item.entries().iter(), current: None, seen: None, fields, can_shorten }
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $ty:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            self.evaluated(Wanted::Number, |this| {
                let whole = this.number::<$ty>("").ok().or_else(|| this.whole_real()?.try_into().ok());
                visitor.$visit(whole.ok_or_else(|| this.mismatch(format_args!("a whole number from {} to {}", <$ty>::MIN, <$ty>::MAX)))?)
            })
        }
    )*};
}

impl<'de> Deserializer<'de> for ItemDeserializer<'_> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.evaluated(Wanted::Anything, |this| this.any(visitor))
    }

    whole_numbers!(
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64
    );

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_f64(self.evaluated(Wanted::Number, |this| this.real())?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let flag = |this: ItemDeserializer<'_>| {
            this.item.name().and_then(|word| word.parse().ok()).ok_or_else(|| this.mismatch("`true` or `false`"))
        };
        visitor.visit_bool(self.evaluated(Wanted::Anything, flag)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let Span { source, start, end } = self.item.span;
        match &self.item.shape {
            Shape::Text(text) => visitor.visit_str(text),
            // A shell takes the quotes off the argument of a `--set`.
            _ if self.attempt.sources[source].is_argument => {
                visitor.visit_str(&self.attempt.sources[source].text[start..end])
            }
            _ => self.evaluated(Wanted::Text, |this| match &this.item.shape {
                Shape::Text(text) => visitor.visit_str(text),
                _ => Err(this.mismatch("text in quotes")),
            }),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_str(self.item.text().ok_or_else(|| self.mismatch("a name"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match (self.item.name(), self.only_entry()) {
            (Some("None"), _) => visitor.visit_none(),
            (Some("Some"), Some(inner)) => visitor.visit_some(inner),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        de::VariantAccess::unit_variant(self).and_then(|()| visitor.visit_unit())
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Outcome<V::Value> {
        match name {
            "Time" => self.time(visitor),
            "Definition" => visitor.visit_newtype_struct(Self { keeps_texts: true, ..self }),
            _ => visitor.visit_newtype_struct(self.only_entry().unwrap_or(self)),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.evaluated(Wanted::Anything, |this| match this.item.bracket() {
            Some(Bracket::Square) => visitor.visit_seq(this.entries(None, true)),
            _ => Err(this.mismatch("a list in `[…]`")),
        })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        self.evaluated(Wanted::Anything, |this| this.tuple(length, visitor))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, name: &str, length: usize, visitor: V) -> Outcome<V::Value> {
        // A keyframe may end in its curve. A number there is more likely the rest of a decimal comma.
        let has_no_curve =
            name == "Key" && length == 3 && self.item.entries().get(2).is_none_or(|it| it.value.name().is_none());
        self.deserialize_tuple(length - usize::from(has_no_curve), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.item.bracket() {
            Some(Bracket::Curly) => visitor.visit_map(self.entries(None, false)),
            _ => Err(self.mismatch("a map like `{\"name\": …}`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_map(self.named_fields(fields)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        if self.item.name().is_some() { visitor.visit_enum(self) } else { Err(self.no_variant(variants)) }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any!(char bytes byte_buf);
}

impl<'de> de::EnumAccess<'de> for ItemDeserializer<'_> {
    type Error = DecodeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        Ok((seed.deserialize(StrDeserializer::<DecodeError>::new(self.item.name().unwrap_or_default()))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for ItemDeserializer<'_> {
    type Error = DecodeError;

    fn unit_variant(self) -> Outcome<()> {
        self.item.entries().is_empty().then_some(()).ok_or_else(|| de::Error::custom("this takes nothing in brackets"))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        self.only_entry().unwrap_or(self).read(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Outcome<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}

struct Entries<'a> {
    node: ItemDeserializer<'a>,
    rest: std::slice::Iter<'a, Entry>,
    current: Option<&'a Entry>,
    /// The keys so far, if there are more than [`FEW_ENTRIES`].
    seen: Option<HashMap<&'a str, Span>>,
    /// The fields of the struct that is read. Other keys are refused, whatever the struct would do with them.
    fields: Option<&'static [&'static str]>,
    /// In a tuple, leaving an element out would put the next in its place.
    can_shorten: bool,
}

impl<'a> Entries<'a> {
    /// Goes on to the next entry, whose key must be known and new.
    #[inline(never)]
    fn next_key(&mut self) -> Outcome<Option<(&'a Entry, &'a Item)>> {
        self.current = self.rest.find(|entry| !self.node.is_skipped(entry));
        let Some((entry, key)) = self.current.and_then(|entry| Some((entry, entry.key.as_deref()?))) else {
            return Ok(None);
        };
        let name = entry.name().unwrap_or_default();
        let mut error: DecodeError = match (self.fields, entry.name().and_then(|name| self.note_key(name, key.span))) {
            (Some(fields), _) if !fields.contains(&name) => de::Error::unknown_field(name, fields),
            (_, Some(first)) => Diagnostic::error(format_args!("`{name}` is given twice")).at(first).into(),
            _ => return Ok(Some((entry, key))),
        };
        error.0.diagnostic.spans.insert(0, key.span);
        Err(error.within(entry))
    }

    /// Notes the key of the current entry, and gives the place of the last one before it that has this `name`.
    fn note_key(&mut self, name: &'a str, span: Span) -> Option<Span> {
        let all = self.node.item.entries();
        if all.len() > FEW_ENTRIES {
            return self.seen.get_or_insert_default().insert(name, span);
        }
        let earlier = &all[..all.len() - self.rest.len() - 1];
        earlier.iter().rfind(|entry| entry.name() == Some(name) && !self.node.is_skipped(entry)).map(Entry::head)
    }
}

impl<'de> de::SeqAccess<'de> for Entries<'_> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let (node, can_shorten) = (self.node, self.can_shorten);
        let Some(entry) = self.rest.find(|entry| !(can_shorten && node.is_skipped(entry))) else { return Ok(None) };
        node.of(&entry.value).read(seed).map(Some).map_err(|error| {
            node.attempt.shortened.set(node.attempt.shortened.get() || can_shorten);
            if can_shorten { error.within(entry) } else { error }
        })
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let Some((entry, key)) = self.next_key()? else { return Ok(None) };
        self.node.of(key).read(seed).map(Some).map_err(|error| error.within(entry))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let entry = self.current.expect("serde asks for the key first");
        self.node.of(&entry.value).read(seed).map_err(|error| error.within(entry))
    }
}
