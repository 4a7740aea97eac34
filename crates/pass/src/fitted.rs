//! The numbers that were fitted to measurements. `docs/benchmarks.md` says how to fit them again.
//!
//! The odds of branches stand in `consthoist_ir::analysis`, with the estimate that they feed.

// How far to trust a prediction about llc. The first three are the defaults of `Tuning`.

pub(crate) const DOUBT: f64 = 1.0;
pub(crate) const MARGIN: f64 = 0.4;
pub(crate) const INSTRUCTION_BYTES: f64 = 3.0;
/// A function with fewer instructions has little for llc to combine, and less doubt in proportion.
pub(crate) const SHORT_FUNCTION: f64 = 64.0;
/// The bytes taken off the margin, since the smallest functions leave the allocator no choices.
pub(crate) const MARGIN_WAIVED: f64 = 1.0;
/// A literal that costs at most this many times the doubt is left alone.
pub(crate) const CHEAP_DOUBTS: f64 = 2.0;
/// So is a number below this that takes one instruction.
pub(crate) const SMALL_NUMBER: i128 = 256;
/// What a slowdown must save under `Goal::Speed`, in units of `INSTRUCTION_BYTES`: outside loops, and inside one.
pub(crate) const SLOWDOWN: [f64; 2] = [4.0, 18.0];
/// The instructions that a callee is taken to execute, against which a slowdown is judged.
pub(crate) const CALL_INSTRUCTIONS: f64 = 50.0;
/// The instructions that waiting for a load from a table counts for.
pub(crate) const LOAD_DELAY: u32 = 1;
/// A block that runs less often than this is known to be cold, and not merely guessed to be rare.
pub(crate) const COLD: f64 = 1e-3;
/// The share of the doubt that holds where it is low, usual and high.
pub(crate) const DOUBT_SHARES: [f64; 3] = [0.5, 1.0, 2.0];
/// The share of accesses to fields that merge with another, and so save nothing.
pub(crate) const FIELDS_MERGED: f64 = 0.15;
/// The share of the inputs of phis and selects that take a copy, in the shortest function and in a long one.
pub(crate) const ASSIGNMENTS_COPIED: [f64; 2] = [0.25, 0.75];

// What a base does to other code, in bytes.

/// For a base of a variable, times the square root of the steps that it lives through. The second is
/// for machines whose short encodings name only some registers.
pub(crate) const DISPLACEMENT: [f64; 2] = [0.3, 0.7];
/// For a derived integer that is kept for another block, on Thumb-1.
pub(crate) const DERIVED_SPILL: f64 = 4.0;
/// For a symbol under `minsize`, in each step that it lives through after so many.
pub(crate) const OUTLINING_LOST: f64 = 0.5;
pub(crate) const REPEATS_AFTER: usize = 256;

// What back ends do.

/// A value that is needed again within this many steps keeps its register, and another is spilled.
pub(crate) const SOON: usize = 4;
/// How many instructions apart two can be and still be expected to combine.
pub(crate) const NEARBY: usize = 8;
/// A mask with up to this many low zeros rounds a count down, since loops unroll at most 64 times.
pub(crate) const UNROLL_ZEROS: u32 = 6;
/// The longest copy or fill, in registers, that is done with loads and stores.
pub(crate) const LONGEST_INLINE_COPY: u32 = 4;
/// A block that runs on less than this share of its loop's trips can spill all that it has to.
pub(crate) const RARELY: f64 = 0.01;

/// A jump table has at least this many cases.
pub(crate) const TABLE_CASES: usize = 4;
/// The share of its entries that are cases, in a function built for speed and in one built for size.
pub(crate) const TABLE_DENSITY: [f64; 2] = [0.1, 0.4];
/// The longest comparison of memory, in bytes, that is expanded in place.
pub(crate) const LONGEST_INLINE_COMPARE: i64 = 64;

// Where to look for a base.

/// Clearing these low bits of a constant tends to leave one that is cheaper to materialize.
pub(crate) const ROUNDINGS: [i128; 2] = [0x7f, 0xfff];
