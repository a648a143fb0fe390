//! What serde knows of a struct, found by asking it to read one.

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

type Described = Option<(&'static str, &'static [&'static str])>;

/// None for what is not a struct with named fields.
pub(crate) fn name_of<T: DeserializeOwned>() -> Option<&'static str> {
    describe::<T>().map(|(name, _)| name)
}

pub(crate) fn fields_of<T: DeserializeOwned>() -> &'static [&'static str] {
    describe::<T>().map_or(&[], |(_, fields)| fields)
}

fn describe<T: DeserializeOwned>() -> Described {
    let mut described = None;
    T::deserialize(FieldCollector(&mut described)).ok();
    described
}

struct FieldCollector<'a>(&'a mut Described);

impl<'de> Deserializer<'de> for FieldCollector<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("only the fields were wanted"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some((name, fields));
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
