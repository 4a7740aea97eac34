//! Makes bytes from the input safe to show.

use std::fmt::Write;

/// `bytes` as text that no terminal or browser acts on. Whatever could move the cursor, reorder the
/// line or is not UTF-8 is spelled as LLVM spells it in a name: `\1B`.
pub(crate) fn printable(bytes: &[u8]) -> String {
    let escape = |text: &mut String, bytes: &[u8]| {
        bytes.iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
    };
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\0'..='\x1f'
                | '\x7f'..='\u{9f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2066}'..='\u{2069}'
                | '\u{fffe}'..='\u{ffff}' => {
                    escape(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes())
                }
                _ => text.push(c),
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text
}

/// At most `limit` characters of `text`. The last is `…` if there were more.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A number and a noun that agrees with it.
pub(crate) fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// At `most` so many of the `items`, and the number of the rest.
pub(crate) fn first_few(items: impl ExactSizeIterator<Item: ToString>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let named = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}
