//! The numbers and the files that a glTF document points to.

use std::collections::BTreeMap;

use base64::Engine;
use gltf::Document;
use gltf::accessor::sparse::IndexType;
use gltf::accessor::{Accessor, DataType};
use gltf::buffer::{Source, View};
use percent_encoding::percent_decode_str;
use spam_core::sorting::CollectOrdered;

use super::Result;
use crate::character::file::{FileError, MOST_NUMBERS};

pub(super) type Beside<'a> = dyn FnMut(&str) -> std::result::Result<Vec<u8>, String> + 'a;

pub(super) struct Buffers {
    /// Each with its URI, if it is a file.
    all: Vec<(Option<String>, Vec<u8>)>,
    /// How many more numbers may be read.
    budget: usize,
}

impl Buffers {
    pub(super) fn read(document: &Document, mut blob: Option<Vec<u8>>, beside: &mut Beside<'_>) -> Result<Self> {
        let buffer = |buffer: gltf::Buffer<'_>| {
            let read = match buffer.source() {
                // A compressed mesh has a buffer with no bytes, which no animation reads.
                Source::Bin => Ok((None, blob.take().unwrap_or_default())),
                Source::Uri(uri) => match uri.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
                    Some((_, data)) => base64::engine::general_purpose::STANDARD
                        .decode(data)
                        .map(|it| (None, it))
                        .map_err(|it| it.to_string()),
                    None => file(uri, beside).map(|bytes| (Some(uri.into()), bytes)),
                },
            };
            read.map_err(|cause| FileError::at(format_args!("buffers[{}]", buffer.index()), cause))
        };
        Ok(Self { all: document.buffers().map(buffer).collect::<Result<_>>()?, budget: MOST_NUMBERS })
    }

    /// An accessor's elements, each of which must be so many numbers. The crate's own readers panic on ranges and types that are wrong.
    pub(super) fn numbers(&mut self, accessor: &Accessor<'_>, width: usize) -> Result<Vec<f64>> {
        let refuse = |cause: &str| FileError::at(format_args!("accessors[{}]", accessor.index()), cause);
        let count = accessor.count();
        if accessor.dimensions().multiplicity() != width || count == 0 {
            return Err(refuse(&format!("an animation needs one or more elements of {width} here")));
        }
        let left = self.budget.checked_sub(count.saturating_mul(width));
        self.budget = left.ok_or_else(|| refuse(&format!("the animations can have {MOST_NUMBERS} numbers at most")))?;
        let (ty, cut_off) = (accessor.data_type(), || refuse("its buffer is cut off"));
        let elements = |view: &View<'_>, offset, count| {
            let numbers = self.elements(view, offset, count, ty, width).ok_or_else(cut_off)?;
            Ok(if accessor.normalized() { numbers.into_iter().map(|it| normalised(it, ty)).collect() } else { numbers })
        };
        let dense = accessor.view().map(|view| elements(&view, accessor.offset(), count));
        let mut numbers: Vec<f64> = dense.unwrap_or_else(|| Ok(vec![0.0; count * width]))?;
        if let Some(sparse) = accessor.sparse() {
            let (indices, values) = (sparse.indices(), sparse.values());
            let index_type = match indices.index_type() {
                IndexType::U8 => DataType::U8,
                IndexType::U16 => DataType::U16,
                IndexType::U32 => DataType::U32,
            };
            let changed = sparse.count().min(count);
            let places =
                self.elements(&indices.view(), indices.offset(), changed, index_type, 1).ok_or_else(cut_off)?;
            for (place, value) in
                places.into_iter().zip(elements(&values.view(), values.offset(), changed)?.chunks(width))
            {
                numbers
                    .chunks_mut(width)
                    .nth(place as usize)
                    .ok_or_else(|| refuse("an index is too large"))?
                    .copy_from_slice(value);
            }
        }
        if numbers.iter().all(|it| it.is_finite()) { Ok(numbers) } else { Err(refuse("a number is not finite")) }
    }

    fn elements(&self, view: &View<'_>, offset: usize, count: usize, ty: DataType, width: usize) -> Option<Vec<f64>> {
        let bytes = self.all[view.buffer().index()].1.get(view.offset()..)?.get(..view.length())?.get(offset..)?;
        let (size, mut numbers) = (width * ty.size(), Vec::new());
        for index in 0..count {
            let element = bytes.get(index * view.stride().unwrap_or(size)..)?.get(..size)?;
            numbers.extend(element.chunks(ty.size()).map(|bytes| match (ty, bytes) {
                (DataType::F32, &[a, b, c, d]) => f32::from_le_bytes([a, b, c, d]).into(),
                (DataType::I16, &[a, b]) => i16::from_le_bytes([a, b]).into(),
                (DataType::I8, &[a]) => (a as i8).into(),
                _ => bytes.iter().rev().fold(0.0, |sum, &byte| 256.0 * sum + f64::from(byte)),
            }));
        }
        Some(numbers)
    }

    /// All that the page needs to draw it, by URI. An image that cannot be read is left out, and its surface is plain.
    pub(super) fn into_files(
        self,
        main: &[u8],
        document: &Document,
        beside: &mut Beside<'_>,
    ) -> BTreeMap<String, Vec<u8>> {
        let is_image = |uri: &&String| {
            [".png", ".jpg", ".jpeg", ".webp", ".avif"].iter().any(|it| uri.to_ascii_lowercase().ends_with(it))
        };
        let uris = document.as_json().images.iter().filter_map(|image| image.uri.as_ref()).filter(is_image);
        let images = uris.filter_map(|uri| Some((uri.clone(), file(uri, beside).ok()?)));
        let buffers = self.all.into_iter().filter_map(|(uri, bytes)| Some((uri?, bytes)));
        buffers.chain(images).chain([(String::new(), main.into())]).collect_ordered()
    }
}

fn file(uri: &str, beside: &mut Beside<'_>) -> std::result::Result<Vec<u8>, String> {
    let path = percent_decode_str(uri).decode_utf8_lossy();
    if path.contains(':') || path.starts_with(['/', '\\']) {
        Err("it must be a relative path, or data in base64".into())
    } else {
        beside(&path)
    }
}

fn normalised(number: f64, ty: DataType) -> f64 {
    let largest = match ty {
        DataType::I8 => 127.0,
        DataType::U8 => 255.0,
        DataType::I16 => 32767.0,
        DataType::U16 => 65535.0,
        DataType::U32 | DataType::F32 => return number,
    };
    (number / largest).max(-1.0)
}
