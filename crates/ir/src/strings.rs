//! Recognizes a module's constant strings, and concatenates them so that one base address serves
//! several.

use memchr::{memchr_iter, memrchr};

use crate::scanner::{Scanner, number};
use crate::symbol::Declaration;
use crate::text::{escape, unquote};
use crate::{Editor, GlobalId, Module, Span};

/// A `private unnamed_addr` array of constant bytes. Its address is not significant, so it may be
/// moved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StringData {
    /// The string's contents.
    pub bytes: Vec<u8>,
    /// The stated alignment in bytes, or 1 if there is none.
    pub align: u64,
    /// The text of the whole definition.
    pub definition: Span,
    /// How often the parsed text names the string outside its definition. Comments, string literals
    /// and debug records do not count.
    pub mentions: u32,
}

/// How often the parsed text names a symbol.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mentions {
    in_code: u32,
    in_debug_records: u32,
}

/// The longest `zeroinitializer` that counts as a string, and the largest alignment that a string
/// may have. Concatenation writes out both the zeros and the padding.
const MAX_ZERO_BYTES: u64 = 4096;

impl Module {
    /// The string that `symbol` holds, if it is a named `private unnamed_addr constant [N x i8]`
    /// with no attributes but `align` and `!dbg`, or an alias that [`Editor::concatenate`] left in
    /// place of one. Always `None` in a module with built functions or variables, since mentions in
    /// those are not counted.
    ///
    /// ```
    /// use consthoist_ir::{GlobalId, Module};
    ///
    /// let module = Module::parse(r#"@s = private unnamed_addr constant [3 x i8] c"hi\00""#)?;
    /// assert_eq!(module.string(GlobalId::new(0)).unwrap().bytes, b"hi\0");
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn string(&self, symbol: GlobalId) -> Option<StringData> {
        let Declaration::Data(definition) = self[symbol].declaration else { return None };
        if !self[symbol].is_private_data || self.is_extended {
            return None;
        }
        let mentions = || self.mentions(symbol).in_code.saturating_sub(1);
        let (bytes, align) = self
            .constant_bytes(symbol)
            .or_else(|| self.aliased_bytes(symbol).filter(|_| mentions() == 0))?;
        Some(StringData { bytes, align, definition, mentions: mentions() })
    }

    /// If `symbol` is a named `private unnamed_addr` array of bytes, returns its length and the
    /// first tokens after its type. `kind` is `constant` or `alias`.
    fn byte_array(&self, symbol: GlobalId, kind: &str) -> Option<(u64, Vec<&[u8]>)> {
        let Declaration::Data(definition) = self[symbol].declaration else { return None };
        let mut tokens = Scanner::words(self.text(definition));
        // A numbered symbol such as `@0` cannot be removed: before LLVM 18, numbering may have no
        // gaps.
        let is_named = number(&tokens.next()?[1..]).is_none();
        let mut follow = |words: &[&str]| {
            words
                .iter()
                .all(|word| tokens.next() == Some(word.as_bytes()))
                .then(|| tokens.next())?
        };
        let length = number(follow(&["=", "private", "unnamed_addr", kind, "["])?)?;
        (follow(&["x", "i8"])? == b"]" && is_named).then(|| (length, tokens.take(16).collect()))
    }

    fn constant_bytes(&self, symbol: GlobalId) -> Option<(Vec<u8>, u64)> {
        let (length, tokens) = self.byte_array(symbol, "constant")?;
        let (bytes, rest) = match &tokens[..] {
            [b"c", literal, rest @ ..] => (unquote(literal).into_owned(), rest),
            [b"zeroinitializer", rest @ ..] if length <= MAX_ZERO_BYTES => {
                (vec![0; length as usize], rest)
            }
            _ => return None,
        };
        let (align, rest) = match rest {
            [b",", b"align", align, rest @ ..] => (number(align)?, rest),
            _ => (1, rest),
        };
        let is_plain = matches!(rest, [] | [b",", b"!dbg", _]) && bytes.len() as u64 == length;
        (is_plain && (1..=MAX_ZERO_BYTES).contains(&align)).then_some((bytes, align))
    }

    fn aliased_bytes(&self, symbol: GlobalId) -> Option<(Vec<u8>, u64)> {
        let (length, tokens) = self.byte_array(symbol, "alias")?;
        let [b",", b"getelementptr", b"(", b"i8", b",", b"ptr", whole, b",", b"i32", start, b")"] =
            tokens[..]
        else {
            return None;
        };
        let (whole, _) = self.constant_bytes(self.symbol(whole.strip_prefix(b"@")?)?)?;
        Some((whole.get(number(start)? as usize..)?.get(..length as usize)?.to_vec(), 1))
    }

    fn mentions(&self, symbol: GlobalId) -> Mentions {
        let all = self.mentions.get_or_init(|| self.count_mentions());
        all.get(symbol.index()).copied().unwrap_or_default()
    }

    fn count_mentions(&self) -> Vec<Mentions> {
        let (source, mut all) = (self.source(), vec![Mentions::default(); self.globals.len()]);
        // Only the counts of private data are needed, and a name's first byte rules out nearly all
        // other symbols without a lookup.
        let mut may_start = [false; 256];
        for global in self.globals.iter().filter(|it| it.is_private_data) {
            may_start
                [usize::from(unquote(self.text(global.name)).first().copied().unwrap_or(b'"'))] =
                true;
        }
        may_start[usize::from(b'"')] = true;
        let mut scanner = Scanner::new(source, 0);
        for at in memchr_iter(b'@', source) {
            if source.get(at + 1).is_some_and(|&first| may_start[usize::from(first)])
                && scanner.reach(at as u32)
                && let Some(symbol) = self.symbol(self.text(scanner.advance().after_sigil()))
            {
                let Mentions { in_code, in_debug_records } = &mut all[symbol.index()];
                *(if is_in_debug_record(&source[..at]) { in_debug_records } else { in_code }) += 1;
            }
        }
        all
    }
}

/// Whether `text` ends among the arguments of a debug record or intrinsic that starts its line.
fn is_in_debug_record(text: &[u8]) -> bool {
    const STARTS: [&str; 3] = ["#dbg_", "call void @llvm.dbg.", "tail call void @llvm.dbg."];
    let near = &text[text.len().saturating_sub(256)..];
    let line = near[memrchr(b'\n', near).map_or(near.len(), |end| end + 1)..].trim_ascii_start();
    STARTS.iter().any(|start| line.starts_with(start.as_bytes())) && !line.contains(&b')')
}

/// Extends `span` over the line ending after it, if it covers a whole line of `text`.
pub(crate) fn with_line(span: Span, text: &[u8]) -> Span {
    let starts_line = text[..span.start as usize].last().is_none_or(|&byte| byte == b'\n');
    match text[span.end as usize..] {
        [b'\n', ..] if starts_line => Span { end: span.end + 1, ..span },
        [b'\r', b'\n', ..] if starts_line => Span { end: span.end + 2, ..span },
        _ => span,
    }
}

impl Editor<'_> {
    /// Concatenates [strings](Module::string) into a new constant, and returns that constant and
    /// the offset of each string. The constant is printed before the function and the old
    /// definitions are dropped, so the caller must replace every use of them. A string that a debug
    /// record names becomes an alias into the new constant, which needs opaque pointers.
    ///
    /// # Panics
    ///
    /// If one of the symbols is not a string.
    pub fn concatenate(&mut self, strings: &[GlobalId]) -> (GlobalId, Vec<i64>) {
        let (name, module) = (self.fresh_data_name("const.strings"), &mut *self.module);
        let (mut bytes, mut align, mut offsets) = (Vec::new(), 1, Vec::new());
        for &symbol in strings {
            let string = module.string(symbol).expect("only strings can be concatenated");
            let offset = bytes.len().next_multiple_of(string.align as usize);
            bytes.resize(offset, 0);
            bytes.extend(&string.bytes);
            align = align.max(string.align);
            offsets.push(offset as i64);
            let mut alias = Vec::new();
            if module.mentions(symbol).in_debug_records > 0 {
                let length = string.bytes.len();
                let address = format!("getelementptr (i8, ptr @{name}, i32 {offset})");
                let rest = format!(" = private unnamed_addr alias [{length} x i8], {address}");
                alias = [b"@", module.text(module[symbol].name), rest.as_bytes()].concat();
            }
            let old = if alias.is_empty() {
                with_line(string.definition, module.source())
            } else {
                string.definition
            };
            module.replacements.insert(old, alias.into());
        }

        let (length, text) = (bytes.len(), escape(&bytes));
        let rest = format!("private unnamed_addr constant [{length} x i8] c{text}, align {align}");
        (self.define(&name, rest.as_bytes()), offsets)
    }
}
