//! The numbers that were fitted to measurements. `docs/benchmarks.md` says how to fit them again.
//!
//! The branch probabilities stand in `consthoist_ir::analysis`, with the estimate that they feed.

// How far to trust a prediction about llc. The first three are the defaults of `Tuning`.

pub(crate) const DOUBT: f64 = 0.5;
pub(crate) const MARGIN: f64 = 0.55;
pub(crate) const INSTRUCTION_BYTES: f64 = 3.0;
/// What the margin is multiplied by in Arm mode, where nearly every instruction can be predicated.
pub(crate) const PREDICATED_MARGIN: f64 = 3.0;
/// In a function with fewer instructions llc has little to combine, so doubt shrinks in proportion.
pub(crate) const SHORT_FUNCTION: f64 = 64.0;
/// An integer below this stays a literal if one instruction materializes it.
pub(crate) const SMALL_NUMBER: i128 = 256;
/// Under `Goal::Speed`, each 1% of time that a base adds must save this many times `INSTRUCTION_BYTES`
/// percent of the function's instruction count, in bytes: outside loops, and inside one.
pub(crate) const SLOWDOWN: [f64; 2] = [4.0, 18.0];
/// How many instructions a callee is assumed to execute, when a slowdown is put in proportion.
pub(crate) const CALL_INSTRUCTIONS: f64 = 50.0;
/// What doubt is multiplied by for the roles in which llc seldom, sometimes and often avoids a literal.
pub(crate) const DOUBT_FACTORS: [f64; 3] = [0.5, 1.0, 2.0];
/// The fraction of field accesses that llc merges with a neighbour, so that a base saves nothing there.
pub(crate) const FIELDS_MERGED: f64 = 0.15;
/// The fraction of the inputs of phis and selects that need a copy: in the shortest function, and in a long one.
pub(crate) const ASSIGNMENTS_COPIED: [f64; 2] = [0.25, 0.75];

// How many bytes other code grows by while a base occupies a register, for each byte of doubt.

/// For a base of fields or cases. It is multiplied by the square root of the live range's length.
pub(crate) const DISPLACEMENT: f64 = 1.5;
/// For any other base in a `minsize` function, where the outliner then finds fewer repeats. It is
/// charged for each step of the live range beyond the first `REPEATS_AFTER`.
pub(crate) const OUTLINING_LOST: f64 = 1.0;
pub(crate) const REPEATS_AFTER: usize = 256;

// The screen.

/// Two uses of a constant in one block are assumed to share a register if they are this close. Further
/// apart, the back end often runs out of registers in between, and a base then gains.
pub(crate) const SCREEN_SHARING_STEPS: usize = 24;
/// A function is planned if its estimate exceeds this fraction of its margin...
pub(crate) const SCREEN_MARGIN: f64 = 0.5;
/// ...plus this many bytes for each of its instructions, divided by the number of registers. The estimate
/// ignores register pressure, and so is too high by more the longer the function and the smaller the machine.
pub(crate) const SCREEN_BYTES_PER_STEP: f64 = 0.15;

// What back ends do.

/// How many instructions apart two can be and still be expected to combine.
pub(crate) const NEARBY: usize = 8;
/// The longest `memcpy` or `memset`, in registers, that is expanded into loads and stores.
pub(crate) const LONGEST_INLINE_COPY: u32 = 4;

/// A jump table has at least this many cases.
pub(crate) const TABLE_CASES: usize = 4;
/// The least fraction of a jump table's entries that are cases: in a function built for speed, and for size.
pub(crate) const TABLE_DENSITY: [f64; 2] = [0.1, 0.4];
