//! Finds the end of a function's body without parsing it.

use memchr::{memchr, memchr3, memmem, memrchr};

use super::lexer::{Kind, Lexer};
use crate::Span;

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
    memmem::find(&text[body.range()], DIRECTIVE).is_some()
        && Lexer::within(text, body).any(|token| &text[token.span.range()] == DIRECTIVE)
}
