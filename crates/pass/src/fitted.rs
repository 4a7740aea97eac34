//! The numbers that were fitted to measurements. `docs/benchmarks.md` says how to fit them again.
//!
//! The odds of branches stand in `consthoist_ir::analysis`, with the estimate that they feed.

// How far to trust a prediction about llc. The first three are the defaults of `Tuning`.

pub(crate) const DOUBT: f64 = 1.0;
pub(crate) const MARGIN: f64 = 0.5;
pub(crate) const INSTRUCTION_BYTES: f64 = 3.0;
/// A function with fewer instructions has little for llc to combine, and less doubt in proportion.
pub(crate) const SHORT_FUNCTION: f64 = 64.0;
/// The bytes taken off the margin, since the smallest functions leave the allocator no choices.
pub(crate) const MARGIN_WAIVED: f64 = 1.0;
/// So is a number below this that takes one instruction.
pub(crate) const SMALL_NUMBER: i128 = 256;
/// What a slowdown must save under `Goal::Speed`, in units of `INSTRUCTION_BYTES`: outside loops, and inside one.
pub(crate) const SLOWDOWN: [f64; 2] = [4.0, 18.0];
/// The instructions that a callee is taken to execute, against which a slowdown is judged.
pub(crate) const CALL_INSTRUCTIONS: f64 = 50.0;
/// The share of the doubt that holds where it is low, usual and high.
pub(crate) const DOUBT_SHARES: [f64; 3] = [0.5, 1.0, 2.0];
/// The share of accesses to fields that merge with another, and so save nothing.
pub(crate) const FIELDS_MERGED: f64 = 0.15;
/// The share of the inputs of phis and selects that take a copy, in the shortest function and in a long one.
pub(crate) const ASSIGNMENTS_COPIED: [f64; 2] = [0.25, 0.75];

// What a base does to other code, in bytes.

/// For a base of a variable, times the square root of the steps that it lives through. The second is
/// for machines whose short encodings name only some registers.
pub(crate) const DISPLACEMENT: f64 = 0.5;
/// For a symbol under `minsize`, in each step that it lives through after so many.
pub(crate) const OUTLINING_LOST: f64 = 0.5;
pub(crate) const REPEATS_AFTER: usize = 256;

// What back ends do.

/// How many instructions apart two can be and still be expected to combine.
pub(crate) const NEARBY: usize = 8;
/// The longest copy or fill, in registers, that is done with loads and stores.
pub(crate) const LONGEST_INLINE_COPY: u32 = 4;

/// A jump table has at least this many cases.
pub(crate) const TABLE_CASES: usize = 4;
/// The share of its entries that are cases, in a function built for speed and in one built for size.
pub(crate) const TABLE_DENSITY: [f64; 2] = [0.1, 0.4];
