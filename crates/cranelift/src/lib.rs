#![doc = include_str!("../README.md")]

mod apply;
mod compiler;
mod describe;
mod isa;
mod module;
mod operand;
mod values;

use std::fmt;

pub use compiler::Compiler;
pub use consthoist::Goal;
use consthoist::target::Target;
use consthoist::{Backend, Plan, Problem, ProblemError, Settings, Sharing};
use cranelift_codegen::CodegenResult;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{Builder, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use describe::Description;
pub use module::Hoisting;

// How far to trust a prediction, as `consthoist::Tuning` explains. Both are fitted to the benchmark.
const MARGIN: f64 = 0.75;
const INSTRUCTION_BYTES: f64 = 2.0;

/// Why a function was left as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no description of what this back end of Cranelift makes of constants.
    #[error("unsupported ISA `{0}`; the supported ones are aarch64, riscv64 and x64")]
    UnsupportedIsa(&'static str),
    /// It has no blocks, or an empty one, and so would not pass Cranelift's verifier.
    #[error("the function is not valid: {0}")]
    Invalid(#[from] ProblemError),
    /// The module in a [`Hoisting`] was not made with the ISA that [`Hoisting::new`] gave for it.
    #[error(
        "the module's ISA has {setting} `{found}` in place of `{expected}`; \
         make the module with the ISA that `Hoisting::new` passes to its closure"
    )]
    WrongIsa {
        /// The first setting that differs: `triple`, or the name of a flag.
        setting: &'static str,
        /// Its value in the ISA that was given.
        expected: String,
        /// Its value in the module's ISA.
        found: String,
    },
}

/// What was done to a function. It displays as the reason for each decision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The function as it was. Blocks and steps are counted in the order of its layout. Its register
    /// pressure is all zeros if the screen found too little to save.
    pub problem: Problem,
    /// The plan that was applied.
    pub plan: Plan,
}

impl Report {
    /// The bytes of machine code that the function is predicted to lose.
    pub fn bytes_saved(&self) -> f64 {
        self.plan.bases.iter().map(|base| base.bytes_saved).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.plan.explain(&self.problem))
    }
}

/// Builds each costly integer constant of `function` once, outside its loops, and derives its
/// neighbours from it.
///
/// This is the middle step of [`Compiler::compile`], for [`Goal::Speed`]. Call it after
/// `Context::optimize`, and compile the result with a [`lowering_isa`].
pub fn hoist(function: &mut Function, isa: &dyn TargetIsa) -> Result<Report, Error> {
    let target = isa::describe(isa).ok_or(Error::UnsupportedIsa(isa.name()))?;
    hoist_for(function, &*target, Goal::Speed)
}

fn hoist_for(function: &mut Function, target: &dyn Target, goal: Goal) -> Result<Report, Error> {
    // Cranelift's optimizer gives each block its own copy of every constant that it needs.
    let backend = Backend::Plain(Sharing { within_block: true, ..Sharing::default() });
    let mut settings = Settings { backend, goal, ..Settings::default() };
    (settings.tuning.margin, settings.tuning.instruction_bytes) = (MARGIN, INSTRUCTION_BYTES);

    let mut description = Description::new(function, target);
    if let Some(plan) = consthoist::screen(&description.problem, target, &settings)? {
        return Ok(Report { problem: description.problem, plan });
    }
    description.add_liveness(function, target)?;
    let plan = consthoist::plan(&description.problem, target, &settings)?;
    apply::apply(function, &description, &plan);
    Ok(Report { problem: description.problem, plan })
}

/// A copy of `isa` for a function that `Context::optimize` has seen: `opt_level` is `none`, and NaNs are
/// not canonicalized a second time.
///
/// `Context::compile` and `Module::define_function` optimize before they lower, which would move
/// the bases from where they were planned. With this ISA they only lower.
pub fn lowering_isa(isa: &dyn TargetIsa) -> CodegenResult<OwnedTargetIsa> {
    let mut flags = settings::builder();
    for flag in isa.flags().iter() {
        let value = match flag.name {
            "opt_level" => "none".into(),
            "enable_nan_canonicalization" => "false".into(),
            _ => flag.value_string(),
        };
        flags.set(flag.name, &value).expect("a setting takes a value that it has had");
    }
    Builder::from_target_isa(isa).finish(settings::Flags::new(flags))
}
