//! Parses the attributes of values and functions.

use super::constant::starts_value;
use super::{Kind, Parser, Result, Scanner, number};
use crate::Attributes;

impl Parser<'_> {
    /// Whether a word or string comes next, and not a label.
    #[inline(always)]
    pub(super) fn at_attribute(&self) -> bool {
        !self.next.word().is_empty() || self.at(b'"') && self.next.kind() == Kind::String
    }

    /// Skips one attribute: `nonnull`, `align 8`, `range(i8 0, 2)` or `"key"="value"`.
    pub(super) fn attribute(&mut self) -> Result {
        let word = self.next.word();
        if word.is_empty() {
            self.skip_token("an attribute")?
        } else {
            self.next.step(word.len())
        }
        if self.at(b'(') {
            self.nested(Self::skip_group)?;
        } else if self.next.eat("=") {
            self.skip_token("the value of an attribute")?;
        } else if matches!(word, b"align" | b"cc") {
            self.count()?;
        }
        Ok(())
    }

    /// Skips one token, but rejects an invalid one: an unmatched quote would pair up with a quote
    /// that an edit inserts later.
    fn skip_token(&mut self, expected: &'static str) -> Result {
        match self.next.token() {
            (Kind::Invalid, _) => return Err(self.unexpected(expected)),
            (_, token) => self.next.step(token.len()),
        }
        Ok(())
    }

    /// Skips the attributes between a type and its value, and tells whether `immarg` was one.
    #[inline(always)]
    pub(super) fn value_attributes(&mut self) -> Result<bool> {
        let mut is_immediate = false;
        loop {
            if self.next.eat("noundef") || self.next.eat("nonnull") {
                continue;
            }
            match self.next.word() {
                b"" if !self.at(b'"') => return Ok(is_immediate),
                word if starts_value(word) => return Ok(is_immediate),
                word => is_immediate |= word == b"immarg",
            }
            self.attribute()?;
        }
    }

    /// Skips linkage, calling convention and attributes, up to a type.
    pub(super) fn attributes_before_type(&mut self) -> Result {
        while !self.at_type() && self.at_attribute() {
            self.attribute()?;
        }
        Ok(())
    }

    /// Consumes a reference to an attribute group, such as `#0`, and returns its number.
    pub(super) fn group_number(&mut self) -> Option<u64> {
        let long = |next: &mut Scanner<'_>| {
            let digits = (next.first() == b'#').then(|| &next.token().1[1..])?;
            number(digits).inspect(|_| next.step(1 + digits.len()))
        };
        let group =
            self.next.eat_number("#", "").map(u64::from).or_else(|| long(&mut self.next))?;
        self.module.group_bound = self.module.group_bound.max(group.saturating_add(1));
        Some(group)
    }

    /// Parses `attributes #0 = { ... }`.
    pub(super) fn attribute_group(&mut self) -> Result {
        self.next.advance();
        let group = self.group_number();
        let group = group.ok_or_else(|| self.unexpected("a group number such as `#0`"))?;
        self.expect("`=`")?;
        self.expect("`{`")?;
        let mut attributes = Attributes::default();
        while self.at_attribute() {
            self.function_attribute(&mut attributes)?;
        }
        self.state.attribute_groups.entry(group).or_default().merge(attributes);
        self.expect("`}`")
    }

    pub(super) fn function_attribute(&mut self, attributes: &mut Attributes) -> Result {
        let setting = match self.next.token().1 {
            b"\"target-cpu\"" => &mut attributes.cpu,
            b"\"target-features\"" => &mut attributes.features,
            key => {
                attributes.for_size |= matches!(key, b"optsize" | b"minsize");
                attributes.min_size |= key == b"minsize";
                attributes.has_collector |= key == b"gc";
                attributes.is_strict_fp |= key == b"strictfp";
                attributes.frozen |= matches!(
                    key,
                    b"optnone" | b"naked" | b"presplitcoroutine" | b"\"coroutine.presplit\""
                );
                return self.attribute();
            }
        };
        self.next.advance();
        if self.next.eat("=") {
            *setting = self.string()?;
        }
        Ok(())
    }
}
