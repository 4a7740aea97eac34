//! Chooses how each base is hidden from llc.
//!
//! A `bitcast` holds only against instruction selection, but lets llc know the base's bits and
//! rematerialize it. Empty assembly holds against everything.

use consthoist_ir::{Function, Module, Opcode, Value};
use consthoist_target::{Reuse, for_triple};

use super::{Llc, seed};
use crate::backend::{BaseValue, Hiding, Purpose};
use crate::{Barrier, Barriers, Constant, classify, fitted};

/// What the code of a function means for barriers.
#[derive(Clone, Copy, Default)]
pub(super) struct Hazards {
    /// ExpandMemCmp simplifies the whole function, and so folds every `bitcast`: `expanded_memcmp.ll`.
    expands_memcmp: bool,
    /// A collector could not follow a pointer into assembly, and WinEHPrepare deletes a call in a
    /// handler that does not name it: `no_assembly.ll`.
    allows_assembly: bool,
    /// What assembly may ask for under the module's own triple, which need not be that of the target
    /// that we plan for: `other_triple.ll`.
    registers: Option<OwnRegisters>,
}

#[derive(Clone, Copy)]
struct OwnRegisters {
    bits: u32,
    short_constraint: Option<&'static str>,
}

impl OwnRegisters {
    fn of(module: &Module) -> Option<OwnRegisters> {
        /// A constraint is understood whether or not its short encodings are turned on.
        const SHORT_ENCODINGS: &str = "+c,+thumb2,+thumb-mode";
        let target = for_triple(&module.triple()?, "", SHORT_ENCODINGS).ok();
        let bits = target.as_ref().map(|it| it.registers().bits).or(module.pointer_bits());
        let short_constraint = target.and_then(|it| it.short_register_constraint());
        Some(OwnRegisters { bits: bits.unwrap_or(32), short_constraint })
    }
}

impl Hazards {
    pub(super) fn of(module: &Module, function: &Function) -> Hazards {
        let mut hazards = Hazards {
            expands_memcmp: false,
            allows_assembly: !function.attributes.has_collector,
            registers: OwnRegisters::of(module),
        };
        for inst in function.insts() {
            match (function[inst].opcode, function.operands(inst)) {
                (Opcode::CatchPad | Opcode::CleanupPad, _) => hazards.allows_assembly = false,
                (Opcode::Call, [callee, _, _, length]) if !function.attributes.min_size => {
                    hazards.expands_memcmp |=
                        matches!(length.value, Value::Int(1..=fitted::LONGEST_INLINE_COMPARE))
                            && classify::compares_memory(module, callee.value);
                }
                _ => {}
            }
        }
        hazards
    }
}

impl Llc<'_> {
    fn hazards(&self) -> Hazards {
        *self.hazards.get_or_init(|| {
            self.code.map(|code| Hazards::of(code.module, code.function)).unwrap_or_default()
        })
    }

    pub(super) fn choose_barrier(&self, base: BaseValue, is_spilled: bool) -> Option<Hiding> {
        let plain = Hiding { seed: None, barrier: Barrier::Plain, build: base.build };
        // RegAllocGreedy rematerializes a constant where it would spill a value: `kept_on_the_stack.ll`.
        let is_rebuilt = is_spilled && base.build.reuse != Reuse::Spill;
        // RISCVISelDAGToDAG moves a final `addi` into the users' offsets: `mmio_mid_page.ll`.
        let is_taken_apart = base.purpose == Purpose::Address && base.build.via.is_some();
        let prefers_assembly = match self.tuning.barriers {
            Barriers::Predicted => is_rebuilt || is_taken_apart || self.is_long_lived(base),
            Barriers::Plain => false,
            Barriers::Assembly => true,
        };
        match base.constant {
            _ if base.purpose == Purpose::Switch => (!is_spilled).then_some(plain),
            // CodeGenPrepare adds the offsets up again: `byte_fields_thumb2.ll`. Reloading the base
            // would cost as much as it saves.
            Constant::Relative { .. } => self.assembly(base).filter(|_| !is_spilled),
            Constant::Symbol { offset: ..=-1 | 1.., .. } => self.assembly(base),
            _ if self.folds_casts() => self.assembly(base),
            _ => prefers_assembly.then(|| self.assembly(base)).flatten().or_else(|| {
                let seeded = || seed::cheapest(self.target, base.constant);
                if is_rebuilt {
                    seeded()
                } else {
                    is_taken_apart.then(seeded).flatten().or(Some(plain))
                }
            }),
        }
    }

    /// MVEGatherScatterLowering simplifies every function, and so does EarlyCSE for PowerPC: `mve.ll`,
    /// `powerpc.ll`.
    fn folds_casts(&self) -> bool {
        self.target.simplifies_late()
            || self.hazards().expands_memcmp && !self.target.splits_unaligned_loads()
    }

    /// Whether RegAllocGreedy is likely to rematerialize the base at more cost than keeping it has. On
    /// 32-bit machines an integer is cheap enough for that to help: `symbol_siblings.ll`.
    fn is_long_lived(&self, base: BaseValue) -> bool {
        let is_long = base.purpose == Purpose::Address || self.steps >= fitted::SHORT_FUNCTION;
        !matches!(base.constant, Constant::Int { .. })
            || self.target.registers().bits == 64 && is_long
    }

    fn assembly(&self, base: BaseValue) -> Option<Hiding> {
        /// The first version of LLVM that has RISC-V's `^cr`.
        const LONG_CONSTRAINTS: u32 = 20;
        let (register_bits, own) = (self.target.registers().bits, self.hazards().registers);
        let fits = match base.constant {
            Constant::Int { bits, .. } => {
                (bits == 32 || bits == 64 && register_bits == 64)
                    && own.is_none_or(|it| bits <= it.bits)
            }
            _ => true,
        };
        let is_known = |&class: &&str| {
            let version = self.code.and_then(|code| code.module.writer_version());
            own.is_none_or(|it| it.short_constraint == Some(class))
                && (class.len() == 1 || version >= Some(LONG_CONSTRAINTS))
        };
        // Only a base in a short register makes its loads and stores short.
        let wants_short = base.purpose == Purpose::Address && self.tuning.short_registers;
        let class =
            self.target.short_register_constraint().filter(|_| wants_short).filter(is_known);
        let barrier = Barrier::Assembly(class.unwrap_or("r"));
        (fits && self.hazards().allows_assembly).then_some(Hiding {
            seed: None,
            barrier,
            build: base.build,
        })
    }
}
