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
/// A literal that costs at most this many times the doubt is left alone.
pub(crate) const CHEAP_DOUBTS: f64 = 2.0;
/// In a function that is meant to be fast, a base must save this many times the doubt.
pub(crate) const SPEED_DOUBTS: f64 = 3.0;

// What back ends do.

/// A value that is needed again within this many steps keeps its register, and another is spilled.
pub(crate) const SOON: usize = 8;
/// How many instructions apart two can be and still be expected to combine.
pub(crate) const NEARBY: usize = 8;
/// A mask with up to this many low zeros rounds a count down, since loops unroll at most 64 times.
pub(crate) const UNROLL_ZEROS: u32 = 6;
/// The longest copy or fill, in registers, that is done with loads and stores.
pub(crate) const LONGEST_INLINE_COPY: u32 = 4;
/// A block that runs on less than this share of its loop's trips can spill all that it has to.
pub(crate) const RARELY: f64 = 0.01;

// Where to look for a base.

/// Clearing these low bits of a constant tends to leave one that is cheaper to materialize.
pub(crate) const ROUNDINGS: [i128; 2] = [0x7f, 0xfff];
