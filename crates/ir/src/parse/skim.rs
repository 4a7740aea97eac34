//! Finds where a function's body starts and ends, without parsing it.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr, memchr3, memrchr};

use super::lexer::{Kind, Lexer};
use crate::Span;

/// The position of the brace that opens a body, if the header from `start` on is one line that ends as
/// LLVM ends it: with a group of attributes or a metadata node, which no other brace can follow.
pub(super) fn body_start(text: &[u8], start: usize) -> Option<usize> {
    let header = &text[start..start + memchr3(b'{', b'\n', b'"', &text[start..])?];
    let last_word = header.strip_suffix(b" ")?.rsplit(|&byte| byte == b' ').next()?;
    let is_usual = matches!(last_word, [b'#' | b'!', b'0'..=b'9', ..])
        && last_word[1..].iter().all(u8::is_ascii_digit)
        && memchr3(b';', b'/', b'=', header).is_none();
    Some(start + header.len()).filter(|&brace| is_usual && text[brace] == b'{')
}

/// The position after the brace that closes the one at `start`, or else the end of the text.
///
/// It jumps to the next byte that could be a brace or hide one, and reads only that line as tokens.
pub(super) fn body_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0usize);
    while let Some(distance) = memchr3(b'{', b'}', b'"', &text[at..]) {
        let suspect = at + memchr(b'/', &text[at..at + distance]).unwrap_or(distance);
        let line = at + memrchr(b'\n', &text[at..suspect]).unwrap_or(0);
        for token in Lexer::within(text, Span::new(line..text.len())) {
            at = token.span.end as usize;
            match token.kind {
                Kind::Punct(b'{') => depth += 1,
                Kind::Punct(b'}') if depth <= 1 => return at,
                Kind::Punct(b'}') => depth -= 1,
                Kind::Invalid => return text.len(),
                _ => {}
            }
            if at > suspect {
                break;
            }
        }
        if at <= suspect {
            break;
        }
    }
    text.len()
}

/// Whether the body has a `uselistorder` directive, which may speak of uses in other functions.
pub(super) fn orders_uses(text: &[u8], body: Span) -> bool {
    const DIRECTIVE: &[u8] = b"uselistorder";
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(DIRECTIVE));
    FINDER.find(&text[body.range()]).is_some()
        && Lexer::within(text, body).any(|token| &text[token.span.range()] == DIRECTIVE)
}
