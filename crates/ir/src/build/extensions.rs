//! The `signext` and `zeroext` attributes: how narrow integer arguments and results are extended.

use std::collections::BTreeMap;

use super::{Builder, ensure};
use crate::scanner::Scanner;
use crate::symbol::{Declaration, Source};
use crate::{Error, GlobalId, InstId, Module, Opcode, Type};

/// How an integer fills the rest of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// `signext`, as for a signed type of C.
    Sign,
    /// `zeroext`, as for an unsigned type or `bool`.
    Zero,
}

impl Extension {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Extension::Sign => "signext",
            Extension::Zero => "zeroext",
        }
    }

    fn from_keyword(word: &[u8]) -> Option<Extension> {
        [Extension::Sign, Extension::Zero].into_iter().find(|it| it.keyword().as_bytes() == word)
    }
}

/// The [`Extension`]s of a function's parameters and result. Most C ABIs want one for each integer
/// that is narrower than a register, and without it the upper bits are arbitrary.
///
/// ```
/// use consthoist_ir::{Extension, Extensions, Module, Signature, Type, Value};
///
/// let mut module = Module::new();
/// let show = module.declare("show", &Signature::new(&[Type::Int(8)], Type::Void))?;
/// module.set_extensions(show, Extensions::default().param(0, Extension::Sign))?;
/// let mut b = module.build("main", &[], Type::Void);
/// b.call("show", Type::Void, &[(Type::Int(8), Value::Int(-1))]);
/// b.ret_void();
/// b.finish()?;
/// assert!(module.to_string().contains("call void @show(i8 signext -1)"));
/// # Ok::<(), consthoist_ir::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extensions {
    pub(crate) params: BTreeMap<usize, Extension>,
    pub(crate) result: Option<Extension>,
}

impl Extensions {
    /// Also extends the parameter or argument at this index.
    pub fn param(mut self, index: usize, extension: Extension) -> Extensions {
        self.params.insert(index, extension);
        self
    }

    /// Also extends the result.
    pub fn result(self, extension: Extension) -> Extensions {
        Extensions { result: Some(extension), ..self }
    }

    fn check(&self, params: &[Type], result: Type) -> Result<(), Error> {
        let params = self.params.keys().map(|&index| params.get(index));
        let mut types = params.chain(self.result.map(|_| Some(&result)));
        ensure(types.all(|ty| matches!(ty, Some(Type::Int(_)))), "only an integer can be extended")
    }
}

impl Module {
    /// Sets the extensions of a function that was declared or built. Each direct call repeats them.
    pub fn set_extensions(
        &mut self,
        symbol: GlobalId,
        extensions: Extensions,
    ) -> Result<(), Error> {
        match self.globals.get(symbol.index()).map(|global| &global.declaration) {
            Some(Declaration::Function(signature, Source::Declared | Source::Built)) => {
                extensions.check(&signature.params, signature.result)?
            }
            _ => ensure(false, "`set_extensions` takes a function that was declared or built")?,
        }
        self.extensions.insert(symbol, extensions);
        Ok(())
    }

    /// The extensions that were set for a function, or that its parsed text has.
    pub(crate) fn extensions_of(&self, symbol: GlobalId) -> Extensions {
        let Declaration::Function(_, Source::Parsed(before_name)) = self[symbol].declaration else {
            return self.extensions.get(&symbol).cloned().unwrap_or_default();
        };
        let result = Scanner::words(self.text(before_name)).find_map(Extension::from_keyword);
        let (mut params, mut index, mut depth) = (BTreeMap::new(), 0, 0);
        for word in Scanner::words(&self.source()[before_name.end as usize..]).skip(1) {
            match (word, depth) {
                (b"(" | b"[" | b"{" | b"<", _) => depth += 1,
                (b")", 1) => break,
                (b")" | b"]" | b"}" | b">", _) => depth -= 1,
                (b",", 1) => index += 1,
                _ => params.extend(Extension::from_keyword(word).map(|it| (index, it))),
            }
        }
        Extensions { params, result }
    }
}

impl Builder<'_> {
    /// [`Module::set_extensions`], for the function that is being built.
    pub fn set_extensions(&mut self, extensions: Extensions) {
        let params: Vec<Type> = self.function.params().collect();
        self.record_error(extensions.check(&params, self.function.result));
        self.extensions = Some(extensions);
    }

    /// Gives the call that was just added these extensions, in place of its callee's. This is the
    /// only way to give an indirect call any.
    pub fn call_extensions(&mut self, extensions: Extensions) {
        let mistake = "`call_extensions` must follow a call";
        let Some(result) = self.last(&[Opcode::Call], mistake).map(|call| call.ty) else { return };
        let call = InstId::new(self.function.insts.len() - 1);
        let arguments: Vec<Type> =
            self.function.operands(call)[1..].iter().map(|it| it.ty).collect();
        self.record_error(
            extensions.check(&arguments, result).map_err(|error| error.in_inst(call)),
        );
        self.function.call_extensions.insert(call, extensions);
    }
}
