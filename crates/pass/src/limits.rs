//! Limits on work, which keep planning linear in any function. Ordinary code stays below them.

/// How many constants a candidate base may serve below its own value, and how many with its bit
/// pattern. It may serve twice as many above its value.
pub(crate) const NEIGHBOURS: usize = 16;
/// With this many integers in one function, only one in each run of neighbours proposes bases.
pub(crate) const MANY_CONSTANTS: usize = 1024;
/// How many integers such a run can have.
pub(crate) const LONGEST_RUN: usize = 256;
/// The greatest distance between a base and a constant that is derived from it by an add.
pub(crate) const WIDEST_GROUP: u128 = 1 << 21;
/// For how many bases a constant is tried before it is settled.
pub(crate) const TRIES: u8 = 3;
/// How many floats a table holds. Every target's offset field reaches that far.
pub(crate) const TABLE_ENTRIES: usize = 255;
/// How many `getelementptr`s in a row are summed to one offset.
pub(crate) const OFFSET_CHAIN: usize = 8;
/// Out of how many nested loops the back end is assumed to lift a materialization.
pub(crate) const LIFTS: usize = 8;
/// How many of a block's predecessors are searched for a materialization.
pub(crate) const PREDECESSORS: usize = 8;
/// How many ever colder dominators of one point are tried as the place of a base.
pub(crate) const CLIMBS: usize = 12;
/// How many dominators are passed in search of a colder one.
pub(crate) const COLDER_STEPS: usize = 64;
/// The work that any walk over a live range may do. Each step of the function also adds this much to
/// an allowance that longer walks draw on. Once that is spent, a long range counts as having no register.
pub(crate) const WALK: usize = 64;
/// The allowance that even the smallest function starts with.
pub(crate) const FIRST_ALLOWANCE: usize = 1 << 18;
