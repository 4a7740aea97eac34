//! Parses metadata, and keeps the little that bears on code.

use super::{Kind, Lexer, Parser, Result, number};
use crate::Span;

impl Parser<'_> {
    /// Skips `!7`, `!"text"`, `!{...}` or `!DIFile(...)`.
    pub(super) fn metadata(&mut self) -> Result<Span> {
        let start = self.next.start();
        if self.next.eat_number(Some(b'!')).is_some() {
            return Ok(self.next.since(start));
        }
        let span = self.expect_kind(Kind::Metadata, "metadata")?;
        match self.bytes(span) {
            b"!" if self.next.eat_kind(Kind::String).is_some() => {}
            [_, b'0'..=b'9', ..] => {}
            _ => self.skip_group()?,
        }
        Ok(self.next.since(span.start))
    }

    /// `!7 = ...`
    pub(super) fn metadata_definition(&mut self) -> Result {
        let name = self.next.advance();
        self.expect("`=`")?;
        self.next.eat_word("distinct");
        let node = self.metadata()?;
        let text = self.bytes(node);
        if text[1].is_ascii_alphabetic() || !text.contains(&b'"') {
            return Ok(());
        }
        match &Lexer::words(text)[1..] {
            [b"{", b"!", b"\"branch_weights\"", rest @ ..] => {
                let weights =
                    rest.iter().filter_map(|word| str::from_utf8(word).ok()?.parse().ok());
                if let Some(node) = number(&self.bytes(name)[1..]) {
                    let weights = weights.map(|weight: i64| weight as u32).collect();
                    self.module.branch_weights.insert(node as u32, weights);
                }
            }
            [b"{", _, _, b",", b"!", b"\"PIC Level\"", b",", _, level, b"}"] => {
                self.module.is_position_independent = *level != b"0";
            }
            [b"{", b"!", ident, b"}"] => {
                self.module.writer_version = self.module.writer_version.max(clang_version(ident));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The 22 of `"Debian clang version 22.1.0"`. Apple counts its versions in its own way.
fn clang_version(ident: &[u8]) -> Option<u32> {
    let (vendor, version) = str::from_utf8(ident).ok()?.split_once("clang version ")?;
    version.split_once('.')?.0.parse().ok().filter(|_| !vendor.contains("Apple"))
}
