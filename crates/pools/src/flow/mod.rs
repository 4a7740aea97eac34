//! Control flow and register dataflow, within functions and across calls.
//!
//! A register may get another value only if nothing but the rewritten instructions reads it. The
//! procedure call standard alone cannot tell that: it lets any call read `r0` to `r3`, and a
//! compiler does not follow it for functions whose callers it knows. So each direct call is
//! followed, and the standard is assumed only for calls through a register.

mod graph;
mod held;
mod liveness;

use consthoist_objects::thumb::Registers;
pub(crate) use held::{ConstantId, Held, held_constants};
pub(crate) use liveness::Flow;

pub(crate) const ARGUMENTS: Registers = 0b1111;
/// The argument registers, `ip` and `lr`.
pub(crate) const CALLER_SAVED: Registers = ARGUMENTS | 1 << 12 | 1 << 14;
/// `r4` to `r11`.
const CALLEE_SAVED: Registers = 0xff0;
/// The registers below this number can hold a base. Veneers overwrite the next one, `ip`.
pub(crate) const BASE_REGISTERS: u16 = 12;
