//! Tells whether a function reads constant data.
//!
//! Firmware runs some functions from RAM while flash cannot be read, and only its linker script may
//! say which. Such a function must not be given new loads from constant data. A function that
//! already loads from a constant is not one of them. So the safe answer in case of doubt is that a
//! function reads no constant data.

use rustc_hash::FxHashSet;

use crate::symbol::Declaration;
use crate::{Constant, Flags, Function, GlobalId, InstId, Module, Opcode, Operand, Value};

/// The most values to visit when tracing the address of one load back to its symbols.
const MAX_TRACED_VALUES: usize = 32;

impl Module {
    /// Whether `function` loads from a `constant` that this module defines and that names no section.
    ///
    /// Passing the constant's address on does not count. Nor does a `volatile` or atomic load,
    /// which may access a device, or a load that a back end drops because it is unreachable or
    /// unused.
    ///
    /// ```
    /// use consthoist_ir::Module;
    ///
    /// let module = Module::parse(
    ///     "@c = constant i8 1
    ///      define i8 @reads() { %v = load i8, ptr @c  ret i8 %v }
    ///      define ptr @passes() { ret ptr @c }",
    /// )?;
    /// let answers: Vec<_> = module.functions().map(|(_, it)| module.reads_constant_data(it)).collect();
    /// assert_eq!(answers, [true, false]);
    /// # Ok::<(), consthoist_ir::Error>(())
    /// ```
    pub fn reads_constant_data(&self, function: &Function) -> bool {
        let is_read = |&inst: &InstId| {
            function[inst].opcode == Opcode::Load
                && !function[inst].flags.has(Flags::ORDERED)
                && function.dominators().is_reachable(function[inst].block)
                && self.points_into_constant_data(function, &function.operands(inst)[0])
        };
        let reads: FxHashSet<_> = function.insts().filter(is_read).map(Value::Inst).collect();
        let mut operands = function.insts().flat_map(|inst| function.operands(inst));
        !reads.is_empty() && operands.any(|operand| reads.contains(&operand.value))
    }

    /// Whether `function` names a mergeable constant, which a back end may put in the same section
    /// as its constant-pool entries. In an object file, taking the address of such a constant
    /// cannot be told from loading a literal.
    pub fn names_mergeable_constant(&self, function: &Function) -> bool {
        // Strings that end in their only NUL are merged in sections of their own.
        let is_c_string = |symbol| {
            self.string(symbol).is_some_and(|it| {
                memchr::memchr(0, &it.bytes).map(|nul| nul + 1) == Some(it.bytes.len())
            })
        };
        let mut symbols =
            function.insts().flat_map(|inst| self.symbols_in_operands(function, inst));
        symbols.any(|symbol| self[symbol].is_mergeable && !is_c_string(symbol))
    }

    /// Whether each value that `pointer` can have is derived from the address of constant data.
    fn points_into_constant_data(&self, function: &Function, pointer: &Operand) -> bool {
        let (mut pending, mut seen) = (vec![pointer], Vec::new());
        while let Some(operand) = pending.pop() {
            if seen.contains(&operand.value) {
                continue;
            }
            seen.push(operand.value);
            match function.definition(operand.value) {
                _ if seen.len() > MAX_TRACED_VALUES => return false,
                Some((inst, definition)) => match (definition.opcode, function.operands(inst)) {
                    (Opcode::GetElementPtr | Opcode::BitCast, [start, ..]) => pending.push(start),
                    (Opcode::Select, [_, choices @ ..]) => pending.extend(choices),
                    (Opcode::Phi, _) => pending.extend(function.incoming(inst).map(|it| it.0)),
                    _ => return false,
                },
                None if self
                    .base_symbol(function, operand)
                    .is_some_and(|it| self.is_constant_data(it)) => {}
                None => return false,
            }
        }
        true
    }

    /// The symbol that a constant address is an offset from.
    fn base_symbol(&self, function: &Function, address: &Operand) -> Option<GlobalId> {
        match address.value {
            Value::Global(symbol) => Some(symbol),
            Value::Const(id) => match function[id] {
                Constant::Offset { symbol, .. } => Some(symbol),
                _ if self.text(address.span).starts_with(b"getelementptr") => {
                    self.symbols_in(address.span).next()
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a back end puts `symbol` into its default section for read-only data.
    fn is_constant_data(&self, symbol: GlobalId) -> bool {
        let is_own_constant = match &self[symbol].declaration {
            Declaration::Variable(it) => it.is_constant && it.initializer.is_some(),
            _ => self[symbol].is_unplaced_constant,
        };
        // In position-independent code, a constant that holds addresses needs dynamic relocations,
        // so it is not in the read-only section.
        let is_relocated =
            || self.is_position_independent && !self.symbols_in_initializer(symbol).is_empty();
        is_own_constant && !self[symbol].is_thread_local && !is_relocated()
    }
}
