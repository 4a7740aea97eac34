//! Phase 1: lexing. Turns the source text into a list of [`Token`]s with their positions, and drops
//! whitespace and comments.
//!
//! ```text
//! x += 0x10; // step    becomes    Name, Fixed, Number(16), Fixed, End
//! ```

use std::num::IntErrorKind;

use crate::{Error, MAX_SOURCE, Position};

const KEYWORDS: &str = "break const continue else fn if let return while";
/// The first match wins, so each token comes before its own prefixes.
const PUNCTUATION: &str = "<<= >>= << >> <= >= == != && || += -= *= /= %= &= |= ^= \
    + - * / % & | ^ ~ ! < > = ( ) [ ] { } , ;";

#[derive(Clone, Copy)]
pub(crate) struct Token<'s> {
    pub(crate) kind: Kind,
    pub(crate) text: &'s str,
    pub(crate) at: Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number(u64),
    /// A string literal. The token's text includes the quotes.
    String,
    /// A keyword or punctuation.
    Fixed,
    End,
}

/// Splits `source` into tokens. The last one is [`Kind::End`].
pub(crate) fn lex(source: &str) -> Result<Vec<Token<'_>>, Error> {
    if source.len() > MAX_SOURCE {
        return Position::START
            .error(format!("the source exceeds the limit of {MAX_SOURCE} bytes"));
    }
    let (mut tokens, mut rest, mut at) = (Vec::new(), source, Position::START);
    while let Some(first) = rest.chars().next() {
        let until = |stop: fn(char) -> bool| &rest[..rest.find(stop).unwrap_or(rest.len())];
        let text = if rest.starts_with("//") {
            until(|c| c == '\n' || c == '\r')
        } else if rest.starts_with("\r\n") {
            "\r\n"
        } else if first.is_whitespace() {
            &rest[..first.len_utf8()]
        } else if first == '"' {
            let text = &rest[..string(rest, at)?.1];
            tokens.push(Token { kind: Kind::String, text, at });
            text
        } else if is_word(first) {
            let text = until(|c| !is_word(c));
            tokens.push(Token { kind: word(text, at)?, text, at });
            text
        } else if let Some(text) = PUNCTUATION.split(' ').find(|text| rest.starts_with(text)) {
            tokens.push(Token { kind: Kind::Fixed, text, at });
            text
        } else {
            return at.error(format!("unexpected character {first:?}"));
        };
        at = match first {
            '\n' | '\r' => Position { line: at.line + 1, column: 1 },
            _ => Position { column: at.column + text.chars().count(), ..at },
        };
        rest = &rest[text.len()..];
    }
    tokens.push(Token { kind: Kind::End, text: "", at });
    Ok(tokens)
}

/// The unescaped contents of the string literal that starts `source`, and the literal's length in
/// bytes.
pub(crate) fn string(source: &str, at: Position) -> Result<(String, usize), Error> {
    let (mut contents, mut rest) = (String::new(), source[1..].chars());
    loop {
        contents.push(match rest.next() {
            Some('"') => return Ok((contents, source.len() - rest.as_str().len())),
            None | Some('\n' | '\r') => return at.error("this string does not end on its line"),
            Some('\\') => match rest.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some(same @ ('\\' | '"')) => same,
                _ => return at.error(r#"a string's escapes are `\n`, `\t`, `\\` and `\"`"#),
            },
            Some(plain) => plain,
        });
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn word(text: &str, at: Position) -> Result<Kind, Error> {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == text);
        return Ok(if is_keyword { Kind::Fixed } else { Kind::Name });
    }
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    match u64::from_str_radix(&digits.replace('_', ""), radix) {
        Ok(value) => Ok(Kind::Number(value)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            at.error("this number does not fit in 64 bits")
        }
        Err(_) => at.error(format!("`{text}` is not a number")),
    }
}
