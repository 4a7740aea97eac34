//! Reads, names and replaces the user's files.

mod replacement;

use std::fmt::Write;
use std::path::Path;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
pub use replacement::{Replacement, WriteError, buffered};

/// A text that is not in the encoding which its byte-order mark names.
#[derive(Debug, thiserror::Error)]
#[error("this is damaged {}", .0.name())]
pub struct DamagedText(&'static Encoding);

/// Decodes a text file as LLVM's tools do: to UTF-8, according to its byte-order mark. Without a
/// mark nothing is decoded, since comments and strings may hold any bytes.
pub fn decode(bytes: Bytes) -> Result<Bytes, DamagedText> {
    match Encoding::for_bom(&bytes) {
        None => Ok(bytes),
        Some((encoding, mark)) if encoding == UTF_8 => Ok(bytes.slice(mark..)),
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .map(|text| text.into_owned().into())
            .ok_or(DamagedText(encoding)),
    }
}

/// What messages call a file.
pub fn name(path: &Path) -> String {
    if path == Path::new("-") {
        "<stdin>".to_owned()
    } else {
        printable(path.as_os_str().as_encoded_bytes())
    }
}

/// `bytes` as text that no terminal or browser acts on. Whatever could move the cursor, reorder the
/// line or is not UTF-8 is spelled as LLVM spells it in a name: `\1B`.
pub fn printable(bytes: &[u8]) -> String {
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

/// Makes the program `host` answer to the path `link` too.
pub(crate) fn link_program(host: &Path, link: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(host, link);
    #[cfg(not(unix))]
    return std::fs::copy(host, link).map(drop);
}
