//! Optimizes, hoists and compiles in one call.

use std::sync::Arc;

use consthoist::Goal;
use consthoist::target::Target;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::{CodegenError, CodegenResult, Context};

use crate::{Error, Report, hoist_for, isa, lowering_isa};

/// Takes the place of `Context::compile`. For `cranelift-module`, see [`Hoisting`](crate::Hoisting).
#[derive(Clone)]
pub struct Compiler {
    isa: OwnedTargetIsa,
    pub(crate) lowering: OwnedTargetIsa,
    target: Arc<dyn Target + Send + Sync>,
    goal: Goal,
}

impl Compiler {
    /// `isa` is your own, with the `opt_level` that you want.
    pub fn new(isa: OwnedTargetIsa, goal: Goal) -> Result<Compiler, Error> {
        let both = isa::describe(&*isa).zip(lowering_isa(&*isa).ok());
        let (target, lowering) = both.ok_or(Error::UnsupportedIsa(isa.name()))?;
        Ok(Compiler { isa, lowering, target, goal })
    }

    /// The ISA that it was made with.
    pub fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }

    /// Optimizes the function of `context`, hoists its constants, and leaves its code in
    /// `Context::compiled_code`.
    pub fn compile(&self, context: &mut Context) -> CodegenResult<Report> {
        let control = &mut ControlPlane::default();
        let report = self.prepare(context, control)?;
        context.compile(&*self.lowering, control).map_err(|error| error.inner)?;
        Ok(report)
    }

    /// All that comes before lowering.
    pub(crate) fn prepare(
        &self,
        context: &mut Context,
        control: &mut ControlPlane,
    ) -> CodegenResult<Report> {
        context.verify_if(self.isa())?;
        context.optimize(self.isa(), control)?;
        let report = hoist_for(&mut context.func, &*self.target, self.goal);
        report.map_err(|error| CodegenError::Unsupported(error.to_string()))
    }
}
