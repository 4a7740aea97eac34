//! Limits on work, which keep planning linear in any function. Ordinary code stays below them.

/// How many constants on each side of a candidate, and how many with its bit pattern, it may serve.
pub(crate) const NEIGHBOURS: usize = 24;
/// From this many constants in one function on, only one in each run of neighbours proposes candidates.
pub(crate) const MANY_CONSTANTS: usize = 1024;
/// How long such a run can be.
pub(crate) const LONGEST_RUN: usize = 256;
/// The constants at the two ends of a group are at most this far apart.
pub(crate) const WIDEST_GROUP: u128 = 1 << 21;
/// How many candidates other than itself may try to serve one constant.
pub(crate) const TRIES: u8 = 6;
/// How many constants a table holds. Every offset field reaches that far.
pub(crate) const TABLE_ENTRIES: usize = 255;
/// How many constant offsets in a row are added up.
pub(crate) const OFFSET_CHAIN: usize = 8;
/// How many loops deep a materialization is followed outwards.
pub(crate) const LIFTS: usize = 8;
/// How many of a block's predecessors are searched for a materialization.
pub(crate) const PREDECESSORS: usize = 8;
/// How many ever colder dominators of one point are tried.
pub(crate) const CLIMBS: usize = 12;
/// How many dominators are passed in search of a colder one.
pub(crate) const COLDER_STEPS: usize = 64;
/// The steps that any one walk over a live range may cover, and that each step of the function adds
/// to a common allowance for longer walks. A longer range counts as having no register.
pub(crate) const WALK: usize = 64;
/// The allowance that even the smallest function starts with.
pub(crate) const FIRST_ALLOWANCE: usize = 1 << 18;
