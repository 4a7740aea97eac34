//! Parses a symbol's definition again to find its pointee type, which only the typed pointers of
//! LLVM 14 need.

use super::{Parser, Result, Scanner};

impl Parser<'_> {
    /// The text of the type of the variable or function that is defined or declared at `start`.
    pub(crate) fn pointee(&mut self, start: u32) -> Result<Vec<u8>> {
        self.next = Scanner::new(self.text, start);
        if self.next.eat_name(b'@').is_some() {
            self.expect("`=`")?;
            while !["global", "constant", "alias", "ifunc"].iter().any(|it| self.next.eat(it)) {
                self.attribute()?;
            }
            return self.spelled_type().map(Vec::from);
        }
        self.next.advance();
        while self.next.eat_name(b'!').is_some() {
            self.metadata()?;
        }
        self.attributes_before_type()?;
        let (result, mut parameters) = (self.spelled_type()?.to_vec(), Vec::new());
        self.next.advance();
        self.expect("`(`")?;
        self.list("`)`", |parser| {
            if parser.next.eat("...") {
                parameters.push(b"...".to_vec());
            } else {
                parameters.push(parser.spelled_type()?.to_vec());
                parser.value_attributes()?;
                parser.local();
            }
            Ok(())
        })?;
        Ok([&result[..], b" (", &parameters.join(&b", "[..]), b")"].concat())
    }

    /// Consumes a type, and returns its text.
    fn spelled_type(&mut self) -> Result<&[u8]> {
        let start = self.next.start();
        self.ty()?;
        Ok(self.bytes(self.next.since(start)))
    }
}
