//! What a caller can choose.

use consthoist_ir::{Function, Module};
use consthoist_target::Target;

use crate::fitted;

/// What the back end does with constants unaided, and so what a hoist can save.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Each use builds its constant where it stands.
    #[default]
    Simple,
    /// It shares what this says, and otherwise compiles each instruction as it stands. Unlike a simple
    /// one, it is trusted only as far as the [`Tuning`] says.
    Plain(Sharing),
    /// Equal constants are shared within a block and down the dominator tree, and lifted out of loops.
    Llc,
}

/// What a [plain](Backend::Plain) back end does with equal constants. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    /// It materializes a constant once for all uses in a block.
    pub within_block: bool,
    /// A materialization also serves the uses that it dominates.
    pub down_dominators: bool,
    /// It lifts a materialization out of each loop that has a register for it.
    pub out_of_loops: bool,
}

/// Which cost the pass minimizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Instructions executed. All but [`Backend::Simple`] weigh them together with bytes, and
    /// [`Backend::Llc`] never adds bytes.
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
    /// Which cost to minimize.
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

impl Options<'_> {
    pub(crate) fn settings(&self, module: &Module, function: &Function) -> Settings {
        let goal = if function.attributes.for_size { Goal::Size } else { Goal::Speed };
        // Only LLVM's tools ask for a triple.
        let backend = || if module.triple().is_some() { Backend::Llc } else { Backend::Simple };
        Settings {
            backend: self.backend.unwrap_or_else(backend),
            goal: self.goal.unwrap_or(goal),
            tuning: self.tuning,
        }
    }
}

/// The parameters of the cost model. They say how far to trust a prediction about
/// [`Backend::Llc`], and all but `doubt` one about [`Backend::Plain`]. A simple back end holds no surprises.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The bytes to take off the saving at each place where a constant is built, since llc may have
    /// found a way to do without it there. While it is above 0, small numbers and far fields are left alone.
    pub doubt: f64,
    /// Any change makes the back end allocate registers anew, which moves a function's size by chance, and the
    /// more so the longer it is. Its plan must save this many bytes times the square root of its length.
    pub margin: f64,
    /// Whether [`hoist`](crate::hoist) skips each function in which a quick estimate finds little to save. That
    /// gives up under 1% of the saving, and spares two fifths of the planning. [`plan`](crate::plan) leaves this to
    /// [`screen`](crate::screen), and a [`Search`](crate::Search) never skips.
    pub screens: bool,
    /// Registers to leave alone, for temporaries that the IR does not show.
    pub spare_registers: i32,
    /// Under [`Goal::Speed`], the bytes that one instruction per call of the function is worth.
    pub instruction_bytes: f64,
    /// How to hide the bases that leave a choice.
    pub barriers: Barriers,
    /// Whether a base of addresses is pinned to a register that short encodings can name.
    pub short_registers: bool,
    /// Whether llc is trusted to share a constant between blocks unaided.
    pub shares_across_blocks: bool,
    /// What each byte of a string or a floating-point constant costs when it leaves a section that linkers
    /// merge. The default is 1, since the same bytes may stay in another object. In a whole program it is
    /// 0. What is above 1 counts only for strings.
    pub unmerged_byte: f64,
    /// Whether floating-point constants may move into a table.
    pub tables: bool,
    /// The caller's word that all code runs where it was linked, and that constant data can always be read.
    ///
    /// By default a function gets a table only if it already reads constant data, since it may be one that
    /// runs from RAM while flash is erased.
    pub no_ram_code: bool,
    /// Whether to leave alone the literals that llc is expected to combine with neighbouring code. Only a
    /// search turns this off.
    pub(crate) predicts_combines: bool,
}

/// Which [`Barrier`](crate::Barrier) a base gets under [`Backend::Llc`], where either would hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Barriers {
    /// The one that is expected to give less code.
    #[default]
    Predicted,
    /// A `bitcast`.
    Plain,
    /// Empty assembly.
    Assembly,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            doubt: fitted::DOUBT,
            margin: fitted::MARGIN,
            screens: true,
            spare_registers: 0,
            instruction_bytes: fitted::INSTRUCTION_BYTES,
            barriers: Barriers::Predicted,
            short_registers: true,
            shares_across_blocks: true,
            unmerged_byte: 1.0,
            tables: true,
            no_ram_code: false,
            predicts_combines: true,
        }
    }
}
