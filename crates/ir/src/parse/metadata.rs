//! Parses metadata, and keeps the little that bears on code.

use super::{Kind, Parser, Result, Scanner, number};
use crate::Span;

impl Parser<'_> {
    /// Skips `!7`, `!"text"`, `!{...}` or `!DIFile(...)`.
    #[inline(always)]
    pub(super) fn metadata(&mut self) -> Result<Span> {
        let start = self.next.start();
        if self.next.eat_number("!", "").is_none() {
            self.inline_metadata()?;
        }
        Ok(self.next.since(start))
    }

    #[inline(never)]
    fn inline_metadata(&mut self) -> Result {
        let name = self.expect_name(b'!', "metadata")?;
        match self.bytes(name) {
            b"!" if self.next.eat_kind(Kind::String).is_some() => Ok(()),
            [_, b'0'..=b'9', ..] => Ok(()),
            _ => self.skip_group(),
        }
    }

    /// The number under which the module has the weights of a `!prof` attachment.
    pub(super) fn profile(&mut self, node: Span) -> Option<u32> {
        let text = self.bytes(node);
        match Scanner::words(text).nth(3) {
            Some(b"\"branch_weights\"") => Some(self.module.add_weights(weights(text))),
            _ => number(&text[1..]).map(|node| node as u32),
        }
    }

    /// `!7 = ...`
    pub(super) fn metadata_definition(&mut self) -> Result {
        let name = self.expect_name(b'!', "metadata")?;
        self.expect("`=`")?;
        self.next.eat("distinct");
        let node = self.metadata()?;
        let text = self.bytes(node);
        if text[1].is_ascii_alphabetic() || memchr::memchr(b'"', text).is_none() {
            return Ok(());
        }
        // The strings of these tuples are their first or second member.
        let mut words = Scanner::words(text).skip(2);
        match std::array::from_fn(|_| words.next().unwrap_or_default()) {
            [b"!", b"\"branch_weights\"", _] => {
                let node = number(self.bytes(name.after_sigil()));
                self.module.branch_weights.extend(node.map(|node| (node as u32, weights(text))));
            }
            [b"i32", _, b","] if words.nth(1) == Some(b"\"PIC Level\"") => {
                self.module.is_position_independent = words.nth(2) != Some(b"0");
            }
            [b"!", ident, b"}"] => {
                self.module.writer_version = self.module.writer_version.max(clang_version(ident));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The numbers in a tuple.
fn weights(tuple: &[u8]) -> Box<[u32]> {
    let numbers = Scanner::words(tuple).filter_map(|word| str::from_utf8(word).ok()?.parse().ok());
    numbers.map(|weight: i64| weight as u32).collect()
}

/// The 22 of `"Debian clang version 22.1.0"`. Apple counts its versions in its own way.
fn clang_version(ident: &[u8]) -> Option<u32> {
    let (vendor, version) = str::from_utf8(ident).ok()?.split_once("clang version ")?;
    version.split_once('.')?.0.parse().ok().filter(|_| !vendor.contains("Apple"))
}
