//! Adds types, variables and declarations to a module.

use memchr::memmem;

use super::operands::literal_fits;
use super::{NOT_A_TYPE, RESERVED_NAME, ensure};
use crate::layout::LayoutRange;
use crate::scanner::{Scanner, number};
use crate::symbol::{Declaration, Source};
use crate::text::{escape, quote};
use crate::types::Compound;
use crate::{Error, ErrorKind, GlobalId, MAX_DEPTH, MAX_INT_BITS, Module, Span, Type};

/// What a function takes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The parameter types.
    pub params: Vec<Type>,
    /// The result type, or [`Type::Void`].
    pub result: Type,
    /// Whether more arguments may follow, as for `printf`.
    pub is_variadic: bool,
}

impl Signature {
    /// The signature of a function that takes exactly these arguments.
    pub fn new(params: &[Type], result: Type) -> Signature {
        Signature { params: params.to_vec(), result, is_variadic: false }
    }

    /// The signature of a function that takes these arguments and any number of others.
    pub fn variadic(params: &[Type], result: Type) -> Signature {
        Signature { is_variadic: true, ..Signature::new(params, result) }
    }
}

/// Which modules can refer to a symbol, and how its definitions are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Visible to all modules.
    #[default]
    External,
    /// Visible only in this module, as with C's `static`.
    Internal,
    /// Like `Internal`, but also left out of the object file's symbol table.
    Private,
    /// Visible to all modules, and overridden by any definition that is not weak.
    Weak,
    /// Visible to all modules. Several may have equivalent definitions, as of an inline function,
    /// and the linker keeps one.
    LinkOnceOdr,
}

/// A global variable.
///
/// ```
/// use consthoist_ir::{Initializer, Linkage, Module, Type, Variable};
///
/// let mut module = Module::new();
/// let ty = module.array_type(Type::I32, 2);
/// let primes = Variable::new(ty, Initializer::Members([2, 3].map(Initializer::Int).into()));
/// module.add_variable("primes", Variable { linkage: Linkage::Internal, ..primes })?;
/// assert_eq!(module.to_string(), "@primes = internal global [2 x i32] [i32 2, i32 3]\n");
/// # Ok::<(), consthoist_ir::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The type of the contents.
    pub ty: Type,
    /// The initial contents, or `None` if another module defines the variable.
    pub initializer: Option<Initializer>,
    /// The variable's linkage.
    pub linkage: Linkage,
    /// Whether the variable is never written to.
    pub is_constant: bool,
    /// The alignment in bytes, or 0 for the type's own.
    pub align: u32,
}

impl Variable {
    /// A writable variable with external linkage.
    pub fn new(ty: Type, initializer: impl Into<Option<Initializer>>) -> Variable {
        let initializer = initializer.into();
        Variable { ty, initializer, linkage: Linkage::External, is_constant: false, align: 0 }
    }
}

/// The contents of a [`Variable`], or of one of its members.
#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    /// All zeros, of any type.
    Zero,
    /// An integer, which must fit its type as a signed or an unsigned number.
    Int(i128),
    /// A floating-point number, which is rounded to its type.
    Float(f64),
    /// The address of a symbol, plus this many bytes.
    Address(GlobalId, i64),
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// Each element of an array, or each field of a struct.
    Members(Vec<Initializer>),
}

/// The longest spelling of a type, in bytes. Each use of a type spells all its members, so without
/// a limit nested structs could exhaust memory.
const MAX_TYPE_SPELLING: usize = 1 << 20;

impl Module {
    /// Sets the `target triple`. Fails if the module already has one.
    pub fn set_triple(&mut self, triple: &str) -> Result<(), Error> {
        self.triple = Some(self.add_setting("triple", triple, self.triple.is_some())?);
        Ok(())
    }

    /// Sets the `target datalayout`, without validating it. Fails if the module already has one.
    pub fn set_data_layout(&mut self, layout: &str) -> Result<(), Error> {
        self.add_setting("datalayout", layout, self.pointer_bits().is_some())?;
        self.layouts = LayoutRange::of(layout);
        self.lay_out();
        Ok(())
    }

    /// Asks for position-independent code by adding the module flag `PIC Level`. Fails if the
    /// module already has that flag.
    pub fn set_position_independent(&mut self) -> Result<(), Error> {
        if self.is_position_independent || memmem::find(self.source(), b"\"PIC Level\"").is_some() {
            return Err(ErrorKind::Redefined("PIC Level".to_owned()).into());
        }
        let nodes = Scanner::words(self.source()).filter_map(|it| number(it.strip_prefix(b"!")?));
        self.pic_node = Some(nodes.max().map_or(0, |last| last.saturating_add(1)));
        self.is_position_independent = true;
        Ok(())
    }

    /// Marks a symbol that was added or built as `dso_local`: it cannot be preempted by another
    /// object, so position-independent code can address it without the GOT.
    pub fn set_dso_local(&mut self, symbol: GlobalId) -> Result<(), Error> {
        let global = self.globals.get_mut(symbol.index()).filter(|it| {
            let is_parsed = matches!(
                it.declaration,
                Declaration::Data(_) | Declaration::Function(_, Source::Parsed(_))
            );
            !is_parsed && !it.is_intrinsic
        });
        let global = global
            .ok_or(ErrorKind::Misuse("only a symbol that was added or built can be made local"))?;
        global.is_dso_local = true;
        global.is_local = matches!(global.declaration, Declaration::Variable(_));
        Ok(())
    }

    /// Adds a `target` line for `key`, and returns the span of the unquoted value. Fails if
    /// `is_set`.
    fn add_setting(&mut self, key: &str, value: &str, is_set: bool) -> Result<Span, Error> {
        if is_set {
            return Err(ErrorKind::Redefined(format!("target {key}")).into());
        }
        self.settings += &format!("target {key} = {}\n", escape(value.as_bytes()));
        Ok(self.text.add(value))
    }

    /// The type of an array. If no such array is valid, the error comes when the type is used.
    pub fn array_type(&mut self, element: Type, length: u64) -> Type {
        let compound = Compound::Array { length, element };
        self.aggregate_type(compound, &[element], &format!("[{length} x "), "]")
    }

    /// The type of a struct. If no such struct is valid, the error comes when the type is used.
    pub fn struct_type(&mut self, fields: &[Type]) -> Type {
        let compound = Compound::Struct { fields: fields.into(), packed: false };
        self.aggregate_type(compound, fields, "{ ", " }")
    }

    fn aggregate_type(
        &mut self,
        compound: Compound,
        members: &[Type],
        open: &str,
        close: &str,
    ) -> Type {
        let mut spelling = open.as_bytes().to_vec();
        for (index, &member) in members.iter().enumerate() {
            if !self.is_value_type(member) || spelling.len() > MAX_TYPE_SPELLING {
                return Type::Other;
            }
            spelling.extend(if index == 0 { &b""[..] } else { b", " });
            spelling.extend(&*self.type_name(member));
        }
        spelling.extend(close.as_bytes());
        let mut depths = spelling.iter().scan(0, |depth, byte| {
            *depth += i32::from(b"[{".contains(byte)) - i32::from(b"]}".contains(byte));
            Some(*depth)
        });
        if depths.any(|depth| depth >= MAX_DEPTH as i32) {
            return Type::Other;
        }
        let id = self.add_type(&spelling, compound);
        self.lay_out();
        Type::Aggregate(id)
    }

    pub(super) fn is_value_type(&self, ty: Type) -> bool {
        match ty {
            Type::Int(1..=MAX_INT_BITS) | Type::Float(32 | 64) | Type::Ptr => true,
            Type::Aggregate(_) => self.size_of(ty).is_some(),
            _ => false,
        }
    }

    pub(super) fn is_signature(&self, signature: &Signature) -> bool {
        signature.params.iter().all(|&ty| self.is_value_type(ty))
            && (signature.result == Type::Void || self.is_value_type(signature.result))
    }

    /// Whether code or data may hold this symbol's address.
    pub(super) fn has_address(&self, symbol: GlobalId) -> bool {
        self.globals.get(symbol.index()).is_some_and(|global| !global.is_intrinsic)
    }

    /// The symbol of the function with this name. It is printed as a declaration unless the module
    /// already has the function or defines it later.
    pub fn declare(&mut self, name: &str, signature: &Signature) -> Result<GlobalId, Error> {
        ensure(self.is_signature(signature), NOT_A_TYPE)?;
        let symbol = self.named_symbol(name)?;
        match &mut self.globals[symbol.index()].declaration {
            new @ Declaration::Missing => {
                *new = Declaration::Function(signature.clone(), Source::Declared)
            }
            Declaration::Function(known, _) => {
                ensure(known == signature, "a function is called or defined with two signatures")?
            }
            _ => ensure(false, "a variable is called or defined as a function")?,
        }
        Ok(symbol)
    }

    /// Adds a variable. One that was added without an initializer may be added again with one, so that
    /// variables can hold each other's addresses.
    pub fn add_variable(&mut self, name: &str, variable: Variable) -> Result<GlobalId, Error> {
        ensure(self.is_value_type(variable.ty), NOT_A_TYPE)?;
        ensure(variable.align.count_ones() <= 1, "an alignment must be a power of two")?;
        ensure(!name.starts_with("llvm."), RESERVED_NAME)?;
        match &variable.initializer {
            Some(contents) => {
                ensure(self.fits(contents, variable.ty), "an initializer does not fit its type")?
            }
            None => ensure(
                variable.linkage == Linkage::External,
                "a variable without an initializer must be external",
            )?,
        }
        let symbol = self.named_symbol(name)?;
        self.is_extended = true;
        let (global, is_hidden) = (
            &mut self.globals[symbol.index()],
            matches!(variable.linkage, Linkage::Internal | Linkage::Private),
        );
        match &mut global.declaration {
            Declaration::Variable(known) if known.initializer.is_none() => **known = variable,
            new @ Declaration::Missing => *new = Declaration::Variable(Box::new(variable)),
            _ => return Err(ErrorKind::Redefined(format!("@{name}")).into()),
        }
        global.is_local |= is_hidden;
        Ok(symbol)
    }

    /// Adds a private constant that holds `bytes` and then a zero, as a string of C does.
    pub fn add_string(&mut self, bytes: impl AsRef<[u8]>) -> GlobalId {
        let bytes = [bytes.as_ref(), b"\0"].concat();
        let ty = self.array_type(Type::Int(8), bytes.len() as u64);
        let contents = Variable::new(ty, Initializer::Bytes(bytes));
        let string =
            Variable { linkage: Linkage::Private, is_constant: true, align: 1, ..contents };
        let name = self.fresh_symbol_name(&format!(".str.{}", self.globals.len()));
        let name = self.text.add(name);
        let symbol = self.add_symbol(name, Declaration::Variable(Box::new(string)));
        self.globals[symbol.index()].is_local = true;
        symbol
    }

    /// The variables and strings that were added, for a back end to lay out.
    pub fn variables(&self) -> impl Iterator<Item = (GlobalId, &Variable)> {
        self.globals.iter().enumerate().filter_map(|(index, global)| match &global.declaration {
            Declaration::Variable(variable) => Some((GlobalId::new(index), &**variable)),
            _ => None,
        })
    }

    fn named_symbol(&mut self, name: &str) -> Result<GlobalId, Error> {
        ensure(
            !name.is_empty() && !name.contains('\0'),
            "a symbol's name must not be empty or hold a NUL",
        )?;
        let spelling = quote(name);
        Ok(self.symbol(spelling.as_bytes()).unwrap_or_else(|| {
            let name = self.text.add(spelling);
            self.add_symbol(name, Declaration::Missing)
        }))
    }

    fn fits(&self, initializer: &Initializer, ty: Type) -> bool {
        let count = self.compound(ty).and_then(Compound::member_count);
        match (initializer, ty) {
            (Initializer::Zero, _) => true,
            (&Initializer::Int(literal), Type::Int(_)) => literal_fits(ty, literal),
            (Initializer::Float(_), Type::Float(32 | 64)) => true,
            (&Initializer::Address(symbol, _), Type::Ptr) => self.has_address(symbol),
            (Initializer::Bytes(bytes), _) => {
                matches!(self.compound(ty), Some(Compound::Array { element: Type::Int(8), .. }))
                    && count == Some(bytes.len() as u64)
            }
            (Initializer::Members(members), _) if count == Some(members.len() as u64) => {
                let fits = |(index, member)| {
                    self.member_type(ty, index)
                        .is_some_and(|ty| self.is_value_type(ty) && self.fits(member, ty))
                };
                !matches!(self.compound(ty), Some(Compound::Struct { packed: true, .. }))
                    && (0..).zip(members).all(fits)
            }
            _ => false,
        }
    }
}
