//! Recognising the plain RON that large scenes are written in, many times faster than the `ron` crate checks it.
//!
//! All that is plain is RON. The `ron` crate judges every other text, so nothing here refuses a scene or words an error.

/// Deeper brackets are not plain. This is well below the limit of a scene.
const DEEPEST: usize = 24;

/// Whether `text` has only brackets, line comments, decimal numbers, texts with the common escapes, `true`, `false`,
/// and names that start with a capital.
pub(super) fn is_plain(text: &str) -> bool {
    value(skip_blanks(text.as_bytes()), DEEPEST).is_some_and(<[u8]>::is_empty)
}

// Each function below takes the text from the start of its part, and gives the rest after it, or `None` if that part is
// not plain.

/// Skips the blanks after the value too.
fn value(text: &[u8], depth_left: usize) -> Option<&[u8]> {
    let rest = match *text.first()? {
        b'"' => quoted(&text[1..])?,
        b'-' | b'0'..=b'9' => number(text)?,
        b'(' | b'[' | b'{' => group(text, depth_left)?,
        _ => match split_name(text) {
            (b"true" | b"false" | b"None", rest) => rest,
            // These have rules of their own.
            (b"Some" | [b'N', b'a', b'N', ..], _) => return None,
            ([b'A'..=b'Z', ..], rest @ [b'(', ..]) => group(rest, depth_left)?,
            ([b'A'..=b'Z', ..], rest) => rest,
            _ => return None,
        },
    };
    Some(skip_blanks(rest))
}

fn group(text: &[u8], depth_left: usize) -> Option<&[u8]> {
    let depth_left = depth_left.checked_sub(1)?;
    let mut rest = skip_blanks(&text[1..]);
    let closing = match text[0] {
        b'(' => b')',
        b'[' => b']',
        _ => b'}',
    };
    let has_fields = closing == b')' && field_name(rest).is_some();
    while *rest.first()? != closing {
        if has_fields {
            rest = field_name(rest)?;
        } else if closing == b'}' {
            rest = skip_blanks(quoted(rest.strip_prefix(b"\"")?)?.strip_prefix(b":")?);
        }
        rest = match value(rest, depth_left)? {
            [b',', after @ ..] => skip_blanks(after),
            end @ [next, ..] if *next == closing => end,
            _ => return None,
        };
    }
    Some(&rest[1..])
}

/// With its colon, and the blanks after that.
fn field_name(text: &[u8]) -> Option<&[u8]> {
    match split_name(text) {
        ([b'a'..=b'z', ..], [b':', rest @ ..]) => Some(skip_blanks(rest)),
        _ => None,
    }
}

/// From just after the opening quote.
fn quoted(mut text: &[u8]) -> Option<&[u8]> {
    loop {
        text = match text {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'n' | b't', rest @ ..] => rest,
            [] | [b'\\', ..] => return None,
            [_, rest @ ..] => rest,
        };
    }
}

fn number(text: &[u8]) -> Option<&[u8]> {
    // A longer whole number may overflow.
    let mut rest = digits(text.strip_prefix(b"-").unwrap_or(text), 18)?;
    if let [b'.', fraction @ ..] = rest {
        rest = digits(fraction, usize::MAX)?;
    }
    if let [b'e', b'-', exponent @ ..] | [b'e', exponent @ ..] = rest {
        rest = digits(exponent, 2)?;
    }
    Some(rest)
}

fn digits(text: &[u8], most: usize) -> Option<&[u8]> {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (1..=most).contains(&count).then(|| &text[count..])
}

fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count())
}

/// A comment with no line end stays, and so is not plain.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] => rest,
            [b'/', b'/', comment @ ..] => match comment.iter().position(|&byte| byte == b'\n') {
                Some(end) => &comment[end..],
                None => return text,
            },
            _ => return text,
        };
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::is_plain;

    const SCENE: &str = r#"// A comment.
        Scene(r: 1, b: [-2.5e-3, (0, "a\"\\\né"), ()], inf: {"k": Ode(on: true, s: Euler(0.1), v: Variable,), "": None})
    "#;

    #[test]
    fn all_that_is_plain_is_ron() {
        let words = "Some None NaN inf true r# // /* 1e5 -0 0x1 1_0 999999999999999999 A( (a: \"k\":".split(' ');
        let letters = "()[]{},:\"\\/'#-+._0eErbnA \n\r\té";
        let pieces: Vec<_> = words.map(String::from).chain(letters.chars().map(String::from)).collect();
        let (mut random, mut plain) = (fastrand::Rng::with_seed(3), 0);
        assert!(is_plain(SCENE));
        for _ in 0..200_000 {
            let mut letters: Vec<_> = SCENE.chars().collect();
            for _ in 0..random.usize(1..4) {
                let start = random.usize(..letters.len());
                let end = letters.len().min(start + random.usize(..5));
                letters.splice(start..end, pieces[random.usize(..pieces.len())].chars());
            }
            let text = String::from_iter(letters);
            if is_plain(&text) {
                assert!(ron::from_str::<IgnoredAny>(&text).is_ok(), "{text}");
                plain += 1;
            }
        }
        assert!(plain > 10_000, "{plain}");
    }
}
