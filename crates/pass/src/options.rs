//! What a caller can choose.

use consthoist_target::Target;

/// What the back end does with constants unaided, and so what a hoist can save.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Each use builds its constant where it stands.
    #[default]
    Simple,
    /// Equal constants are shared within a block and down the dominator tree, and lifted out of loops.
    Llc,
}

/// What to make small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Instructions executed, and then bytes.
    #[default]
    Speed,
    /// Bytes.
    Size,
}

/// How to [`plan`](crate::plan) one function.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// The back end that will compile the result.
    pub backend: Backend,
    /// What to make small.
    pub goal: Goal,
    /// The cost model's parameters.
    pub tuning: Tuning,
}

/// How to run the pass on a module. What is `None` is read from the module.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// By default, the triple and each function's `target-cpu` and `target-features` choose it.
    pub target: Option<&'a dyn Target>,
    /// By default [`Backend::Llc`] if the module has a triple, and else [`Backend::Simple`].
    pub backend: Option<Backend>,
    /// By default [`Goal::Size`] for `optsize` and `minsize` functions, and else [`Goal::Speed`].
    pub goal: Option<Goal>,
    /// The cost model's parameters.
    pub tuning: Tuning,
}

/// The parameters of the cost model. They say how far to trust a prediction about
/// [`Backend::Llc`]; a simple back end holds no surprises.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The bytes that a base must save beyond breaking even.
    pub margin: f64,
    /// Registers to leave alone, for the temporaries that the IR does not show.
    pub spare_registers: i32,
    /// Under [`Goal::Speed`], the bytes that one instruction per call of the function is worth.
    pub instruction_bytes: f64,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning { margin: 1.0, spare_registers: 1, instruction_bytes: 8.0 }
    }
}
