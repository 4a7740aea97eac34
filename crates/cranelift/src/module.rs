//! A `cranelift_module::Module` that hoists the constants of every function that it is given.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_module::{
    DataDescription, DataId, FuncId, Linkage, Module, ModuleDeclarations, ModuleError, ModuleReloc,
    ModuleResult,
};

use crate::{Compiler, Error};

/// Wraps an `ObjectModule` or a `JITModule`, so that `define_function` optimizes, hoists and compiles.
pub struct Hoisting<M> {
    compiler: Compiler,
    inner: M,
}

impl<M: Module> Hoisting<M> {
    /// `make` must make the module with the ISA that it is given, which only lowers.
    ///
    /// If the module's ISA has another triple or other flags, nothing can be defined in it:
    /// `define_function`, `define_function_bytes` and `define_data` return a `ModuleError::Backend`
    /// that holds an [`Error::WrongIsa`].
    pub fn new<E>(
        compiler: Compiler,
        make: impl FnOnce(OwnedTargetIsa) -> Result<M, E>,
    ) -> Result<Hoisting<M>, E> {
        Ok(Hoisting { inner: make(compiler.lowering.clone())?, compiler })
    }

    /// The wrapped module, for methods of its own such as `get_finalized_function`.
    pub fn inner(&self) -> &M {
        &self.inner
    }

    /// The wrapped module, for methods such as `finalize_definitions`. A function that is defined on it
    /// directly is not optimized.
    pub fn inner_mut(&mut self) -> &mut M {
        &mut self.inner
    }

    /// The wrapped module, for methods that consume it, such as `finish`.
    pub fn into_inner(self) -> M {
        self.inner
    }

    /// Fails unless the wrapped module compiles as the lowering ISA does. Another ISA could optimize
    /// again, which moves the bases, or be for another machine.
    ///
    /// `new` cannot ask this, since its error type is the caller's and `inner_mut` can replace the
    /// module.
    fn check_isa(&self) -> Result<(), Error> {
        let (expected, found) = (&*self.compiler.lowering, self.inner.isa());
        if std::ptr::addr_eq(expected, found) {
            return Ok(());
        }
        match settings(expected).zip(settings(found)).find(|(expected, found)| expected != found) {
            Some(((setting, expected), (_, found))) => {
                Err(Error::WrongIsa { setting, expected, found })
            }
            None => Ok(()),
        }
    }
}

/// The name and value of each setting of `isa`. The triple is first, since it decides which follow.
fn settings(isa: &dyn TargetIsa) -> impl Iterator<Item = (&'static str, String)> {
    let flags = isa.flags().iter().chain(isa.isa_flags());
    std::iter::once(("triple", isa.triple().to_string()))
        .chain(flags.map(|flag| (flag.name, flag.value_string())))
}

fn module_error(error: Error) -> ModuleError {
    ModuleError::Backend(error.into())
}

impl<M: Module> Module for Hoisting<M> {
    fn define_function_with_control_plane(
        &mut self,
        id: FuncId,
        context: &mut Context,
        control: &mut ControlPlane,
    ) -> ModuleResult<()> {
        self.check_isa().map_err(module_error)?;
        self.compiler.prepare(context, control)?;
        self.inner.define_function_with_control_plane(id, context, control)
    }

    fn isa(&self) -> &dyn TargetIsa {
        self.compiler.isa()
    }

    fn declarations(&self) -> &ModuleDeclarations {
        self.inner.declarations()
    }

    fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: &Signature,
    ) -> ModuleResult<FuncId> {
        self.inner.declare_function(name, linkage, signature)
    }

    fn declare_anonymous_function(&mut self, signature: &Signature) -> ModuleResult<FuncId> {
        self.inner.declare_anonymous_function(signature)
    }

    fn declare_data(
        &mut self,
        name: &str,
        linkage: Linkage,
        writable: bool,
        tls: bool,
    ) -> ModuleResult<DataId> {
        self.inner.declare_data(name, linkage, writable, tls)
    }

    fn declare_anonymous_data(&mut self, writable: bool, tls: bool) -> ModuleResult<DataId> {
        self.inner.declare_anonymous_data(writable, tls)
    }

    fn define_function_bytes(
        &mut self,
        id: FuncId,
        alignment: u64,
        bytes: &[u8],
        relocations: &[ModuleReloc],
    ) -> ModuleResult<()> {
        self.check_isa().map_err(module_error)?;
        self.inner.define_function_bytes(id, alignment, bytes, relocations)
    }

    fn define_data(&mut self, id: DataId, data: &DataDescription) -> ModuleResult<()> {
        self.check_isa().map_err(module_error)?;
        self.inner.define_data(id, data)
    }
}
