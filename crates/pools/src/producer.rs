//! What an object tells of how it was built, and so which edits its functions may get.
//!
//! Code that was written in assembly may count cycles or bytes, so only a compiler's instructions
//! are changed. A load from a pool may be slower than the moves that it replaces, or not allowed at
//! all, so loads are added only where the object shows that its author wanted small code.

use bstr::ByteSlice;
use consthoist_objects::elf::{ArmAttributes, Elf, Section};
use consthoist_objects::thumb::Operation;
use object::elf;

use crate::Options;
use crate::program::Program;

/// `SHF_ARM_PURECODE`: the section may be mapped so that it cannot be read.
const EXECUTE_ONLY: elf::SectionFlags = elf::SectionFlags(0x2000_0000);
/// The values of `Tag_CPU_arch` that have all of Thumb-2: v7, v7E-M, v8-M Mainline and v8.1-M.
const THUMB2_ARCHITECTURES: [u64; 4] = [10, 13, 17, 21];
/// The values of `Tag_ABI_optimization_goals` for `-Os` and `-Oz`. GCC gives the second to both.
const SIZE: u64 = 3;
const AGGRESSIVE_SIZE: u64 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Producer {
    /// `None` for an assembler.
    pub(crate) compiler: Option<Compiler>,
    pub(crate) has_thumb2: bool,
    pub(crate) goal: Goal,
    /// Whether a `movt` in this object is not the compiler's, which uses a literal at this level of
    /// optimization. Then it comes from inline assembly, or from a flag that forbids literals.
    pub(crate) avoids_move_pairs: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compiler {
    Gcc,
    Clang,
    Rustc,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// The code is optimized for size, and has no objection to literals.
    Size,
    /// The object does not say, as when its functions have different goals.
    Unknown,
    Other,
}

impl Producer {
    /// Whether the compiler may put a `nop` before a loop to align it. LLVM does for Cortex-M3, M4
    /// and M33, even at `-Os`.
    pub(crate) fn aligns_loops(self) -> bool {
        self.has_thumb2 && matches!(self.compiler, Some(Compiler::Clang | Compiler::Rustc))
    }
}

/// The producer of each object of the `program`.
pub(crate) fn of_each_object(program: &Program<'_>, options: &Options<'_>) -> Vec<Producer> {
    // Nothing in an object says `-mslow-flash-data`. Under it GCC uses `movt`, and no literals.
    let mut uses = vec![(false, false); program.objects.len()];
    for function in &program.functions {
        let (has_load, has_move_top) = &mut uses[function.id.object];
        for located in program.instructions(function) {
            *has_load |= matches!(located.operation(), Operation::Load(..));
            *has_move_top |= located.operation() == Operation::MoveTop;
        }
    }
    let producer = |(index, (object, (has_load, has_move_top))): (_, (&Elf<'_>, (bool, bool)))| {
        let (attributes, compiler) =
            (ArmAttributes::read(object.bytes).unwrap_or_default(), compiler(object));
        let goal = match attributes.optimization_goal {
            _ if compiler == Some(Compiler::Gcc) && (has_move_top || !has_load) => Goal::Other,
            SIZE | AGGRESSIVE_SIZE => Goal::Size,
            0 if (options.is_built_for_size)(index) => Goal::Size,
            0 => Goal::Unknown,
            _ => Goal::Other,
        };
        Producer {
            compiler,
            has_thumb2: THUMB2_ARCHITECTURES.contains(&attributes.architecture),
            goal,
            avoids_move_pairs: attributes.optimization_goal == AGGRESSIVE_SIZE,
        }
    };
    program.objects.iter().zip(uses).enumerate().map(producer).collect()
}

/// The compiler that has signed the object's `.comment` section.
fn compiler(object: &Elf<'_>) -> Option<Compiler> {
    let comment = object.sections.iter().find(|it| it.name == b".comment")?.data;
    let signatures =
        [("rustc ", Compiler::Rustc), ("GCC: ", Compiler::Gcc), ("clang ", Compiler::Clang)];
    signatures.into_iter().find(|it| comment.contains_str(it.0)).map(|it| it.1)
}

pub(crate) fn is_execute_only(section: &Section<'_>) -> bool {
    section.has(EXECUTE_ONLY)
}

/// Whether the compiler has set the section apart as frequently run, whatever the object's goal.
pub(crate) fn is_hot(section: &Section<'_>) -> bool {
    section.name == b".text.hot" || section.name.starts_with(b".text.hot.")
}
