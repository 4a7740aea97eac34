//! A `cranelift_module::Module` that hoists the constants of every function that it is given.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_module::{
    DataDescription, DataId, FuncId, Linkage, Module, ModuleDeclarations, ModuleReloc, ModuleResult,
};

use crate::Compiler;

/// Wraps an `ObjectModule` or a `JITModule`, so that `define_function` optimizes, hoists and compiles.
pub struct Hoisting<M> {
    compiler: Compiler,
    inner: M,
}

impl<M: Module> Hoisting<M> {
    /// `make` must make the module with the ISA that it is given, which only lowers.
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
}

impl<M: Module> Module for Hoisting<M> {
    fn define_function_with_control_plane(
        &mut self,
        id: FuncId,
        context: &mut Context,
        control: &mut ControlPlane,
    ) -> ModuleResult<()> {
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
        self.inner.define_function_bytes(id, alignment, bytes, relocations)
    }

    fn define_data(&mut self, id: DataId, data: &DataDescription) -> ModuleResult<()> {
        self.inner.define_data(id, data)
    }
}
