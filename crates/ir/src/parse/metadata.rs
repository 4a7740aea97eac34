//! Parses metadata. Only what affects code generation is kept: branch weights, the PIC level, and
//! the version of the clang that wrote the module.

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

    /// The key in the module's table of branch weights for the `!prof` attachment `node`. The
    /// weights of an inline node are added to the table.
    pub(super) fn profile(&mut self, node: Span) -> Option<u32> {
        let text = self.bytes(node);
        match Scanner::words(text).nth(3) {
            Some(b"\"branch_weights\"") => Some(self.module.add_weights(weights(text))),
            _ => number(&text[1..]).map(|node| node as u32),
        }
    }

    /// Parses `!7 = ...`.
    pub(super) fn metadata_definition(&mut self) -> Result {
        let name = self.expect_name(b'!', "metadata")?;
        self.expect("`=`")?;
        self.next.eat("distinct");
        let node = self.metadata()?;
        let text = self.bytes(node);
        if text[1].is_ascii_alphabetic() || memchr::memchr(b'"', text).is_none() {
            return Ok(());
        }
        // Each tuple of interest is identified by a string in its first or second member.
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

/// The major version in an ident string: 22 for `"Debian clang version 22.1.0"`. Returns `None` for
/// Apple's clang, whose version numbers are not LLVM's.
fn clang_version(ident: &[u8]) -> Option<u32> {
    let (vendor, version) = str::from_utf8(ident).ok()?.split_once("clang version ")?;
    version.split_once('.')?.0.parse().ok().filter(|_| !vendor.contains("Apple"))
}
