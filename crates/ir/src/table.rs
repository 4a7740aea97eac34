//! Floating-point literals, and the private tables that hold them.
//!
//! An entry is spelled as its literal was, so its bits are kept whatever LLVM makes of that spelling.

use indexmap::IndexMap;

use crate::scanner::{Scanner, number};
use crate::symbol::Declaration;
use crate::{Constant, Editor, Function, GlobalId, Linkage, Module, Operand, Span, Type, Value};

/// A private constant that holds `float` and `double` literals, with no padding between them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Table {
    /// The entries, in order of offset.
    pub entries: Vec<TableEntry>,
    /// The table's alignment in bytes.
    pub align: u64,
    /// The name of the table's comdat, without the `$`.
    pub comdat: Option<Span>,
    /// The text of the whole definition.
    pub definition: Span,
}

/// One literal of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableEntry {
    /// The offset from the start of the table, in bytes.
    pub offset: u64,
    /// The width in bits: 32 or 64.
    pub bits: u32,
    /// The literal's text, which is one token.
    pub literal: Span,
}

fn type_name(bits: u32) -> &'static str {
    if bits == 32 { "float" } else { "double" }
}

/// The bits of the `float` that LLVM spells as this `double`. A cast would quieten a NaN.
fn narrowed(double: u64) -> u64 {
    match f64::from_bits(double) {
        value if value.is_nan() => double >> 63 << 31 | double >> 29 & 0x7fff_ffff,
        value => (value as f32).to_bits().into(),
    }
}

impl Module {
    /// The bits of a `float` or `double` literal that is one token.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module};
    ///
    /// let module = Module::parse("define float @f() { ret float -1.5 }")?;
    /// let function = &module[FunctionId::new(0)];
    /// assert_eq!(module.float_bits(function, &function.operands(InstId::new(0))[0]), Some(0xbfc0_0000));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn float_bits(&self, function: &Function, operand: &Operand) -> Option<u64> {
        let (Type::Float(bits @ (32 | 64)), Value::Const(id)) = (operand.ty, operand.value) else {
            return None;
        };
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let double = match (&function[id], str::from_utf8(self.text(operand.span)).ok()?) {
            (&Constant::Float(double), _) => double,
            (_, text) if text.starts_with("f0x") => return hex(&text[3..]),
            (_, text) if text.starts_with("0x") => hex(&text[2..])?,
            (_, text) => text.parse::<f64>().ok()?.to_bits(),
        };
        Some(if bits == 32 { narrowed(double) } else { double })
    }

    /// The name of a function's comdat, without the `$`.
    pub fn comdat(&self, function: &Function) -> Option<Span> {
        let mut rest = self.header(function).skip_while(|&token| self.text(token) != b"comdat");
        rest.next()?;
        match rest.next() {
            Some(token) if self.text(token) == b"(" => rest.next().map(Span::after_sigil),
            _ => Some(self[function.symbol].name),
        }
    }

    /// Whether [`Editor::add_table`] is safe for `function`: the linker must keep or discard the
    /// table together with the function, and the module must support `ptr`. A function with an
    /// explicit section is refused, since it may run where data cannot be read.
    pub fn may_add_table(&self, function: &Function) -> bool {
        let mut is_replaceable = matches!(function.linkage, Linkage::Weak | Linkage::LinkOnceOdr);
        let mut has_comdat = false;
        for token in self.header(function) {
            match self.text(token) {
                b"linkonce" | b"linkonce_odr" | b"weak" | b"weak_odr" => is_replaceable = true,
                b"comdat" => has_comdat = true,
                b"section" | b"available_externally" | br#""implicit-section-name""# => {
                    return false;
                }
                _ => {}
            }
        }
        (!is_replaceable || has_comdat) && self.has_opaque_pointers()
    }

    /// The tokens of a parsed function, up to its body.
    pub(crate) fn header(&self, function: &Function) -> impl Iterator<Item = Span> {
        self.tokens(Span { end: function.body.start, ..function.span })
    }

    /// Whether the module may use `ptr`. Text with no pointers at all, from an unknown compiler, is
    /// assumed to be for a recent LLVM.
    fn has_opaque_pointers(&self) -> bool {
        let has_star = || {
            let mut scanner = Scanner::new(self.source(), 0);
            scanner.skip_to(b'*', b'*');
            !scanner.rest().is_empty()
        };
        match self.writer_version {
            Some(..15) => false,
            Some(17..) => true,
            _ => !*self.has_typed_pointers.get_or_init(has_star),
        }
    }

    /// The contents of a parsed `symbol`, if its definition has exactly the form that
    /// [`Editor::add_table`] writes.
    pub fn table(&self, symbol: GlobalId) -> Option<Table> {
        let Declaration::Data(definition) = self[symbol].declaration else { return None };
        let tokens: Vec<Span> = self.tokens(definition).collect();
        let words: Vec<&[u8]> = tokens.iter().map(|&token| self.text(token)).collect();
        let [_, b"=", b"private", b"constant", b"<", b"{", rest @ ..] = &words[..] else {
            return None;
        };
        let (types, rest) = rest.split_at(rest.iter().position(|&word| word == b"}")?);
        let [b"}", b">", b"<", b"{", rest @ ..] = rest else { return None };
        let first = words.len() - rest.len();
        let (values, rest) =
            rest.split_at_checked(3 * types.len().div_ceil(2).checked_sub(1)? + 2)?;
        let (comdat, align) = match rest {
            [b"}", b">", b",", b"align", align] => (None, align),
            [b"}", b">", b",", b"comdat", b"(", _, b")", b",", b"align", align] => {
                (Some(tokens[tokens.len() - 5].after_sigil()), align)
            }
            _ => return None,
        };
        let (mut entries, mut offset) = (Vec::new(), 0);
        for (index, (ty, value)) in types.chunks(2).zip(values.chunks(3)).enumerate() {
            let ([ty] | [ty, b","], [same, _] | [same, _, b","]) = (ty, value) else {
                return None;
            };
            let bits = [32, 64]
                .into_iter()
                .find(|&bits| *ty == type_name(bits).as_bytes() && ty == same)?;
            entries.push(TableEntry { offset, bits, literal: tokens[first + 3 * index + 1] });
            offset += u64::from(bits / 8);
        }
        Some(Table { entries, align: number(align)?, comdat, definition })
    }
}

impl Editor<'_> {
    /// Puts [floating-point literals](Module::float_bits) of the function in a new constant table,
    /// and returns the table and each literal's offset. Literals that are spelled alike share an
    /// entry, and each entry is aligned to its size. The table is printed before the function, and
    /// joins the function's comdat.
    ///
    /// ```
    /// use consthoist_ir::{FunctionId, InstId, Module};
    ///
    /// let mut module = Module::parse("define float @f() { ret float 1.5 }")?;
    /// let mut editor = module.edit(FunctionId::new(0));
    /// let literal = editor.function().operands(InstId::new(0))[0];
    /// assert_eq!(editor.add_table(&[literal, literal]).1, [0, 0]);
    /// drop(editor);
    /// assert!(module.to_string().starts_with("@const.table.f = private constant <{ float }> <{ float 1.5 }>"));
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn add_table(&mut self, literals: &[Operand]) -> (GlobalId, Vec<i64>) {
        let (module, function) = (self.module(), self.function());
        let entry = |literal: &Operand| {
            let bits = if literal.ty == Type::Float(32) { 32 } else { 64 };
            if let Value::Const(id) = literal.value
                && let Constant::Float(double) = function[id]
            {
                return (bits, format!("0x{double:016X}"));
            }
            (bits, String::from_utf8_lossy(module.text(literal.span)).into_owned())
        };
        let mut entries: IndexMap<(u32, String), i64> =
            literals.iter().map(|it| (entry(it), 0)).collect();
        entries.sort_by(|(a, _), _, (b, _), _| b.cmp(a));
        let (mut types, mut values, mut end) = (Vec::new(), Vec::new(), 0);
        for ((bits, spelling), offset) in &mut entries {
            (*offset, end) = (end, end + i64::from(bits / 8));
            types.push(type_name(*bits));
            values.push(format!("{} {spelling}", type_name(*bits)));
        }
        let offsets = literals.iter().map(|literal| entries[&entry(literal)]).collect();
        let align = entries.first().map_or(1, |((bits, _), _)| bits / 8);
        let mut rest =
            format!("private constant <{{ {} }}> <{{ {} }}>", types.join(", "), values.join(", "))
                .into_bytes();
        if let Some(comdat) = module.comdat(function) {
            rest.extend([b", comdat($", module.text(comdat), b")"].concat());
        }
        rest.extend(format!(", align {align}").bytes());
        (self.define(&self.fresh_data_name("const.table"), &rest), offsets)
    }
}
