//! RON's numbers as plain decimal ones.

use std::borrow::Cow;

const SUFFIXES: [&str; 12] = ["f32", "f64", "i8", "i16", "i32", "i64", "i128", "u8", "u16", "u32", "u64", "u128"];

/// Without a suffix, a base or underscores. A suffix rounds nothing, so `0.1f32` is 0.1.
pub(super) fn plain_digits(written: &str) -> Cow<'_, str> {
    if written.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
        return written.into();
    }
    let is_based = ["0x", "0b", "0o"].iter().any(|base| written.trim_start_matches(['+', '-']).starts_with(base));
    let mut suffixes = SUFFIXES.into_iter().filter(|suffix| !(is_based && suffix.starts_with('f')));
    let bare = suffixes.find_map(|suffix| written.strip_suffix(suffix)).unwrap_or(written);
    let whole =
        || ron::from_str::<i64>(bare).map(i128::from).or_else(|_| ron::from_str::<u64>(bare).map(i128::from)).ok();
    is_based.then(whole).flatten().map_or_else(|| bare.replace('_', ""), |whole| whole.to_string()).into()
}
