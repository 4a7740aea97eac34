//! Accounts for every byte of a function, and so finds which bytes can be removed.
//!
//! A literal can be removed if loads of whole literals are the only references to it. To be sure of
//! that, all data in the function has to be explained, and every instruction that reads `pc`
//! understood. Data that `adr` or `ldrd` reaches stays, since its extent is unknown, but the
//! literals around it can go.
//!
//! ```text
//! code  nop  literal  code  table  code  nop  double  literal
//!       \--- gap ---/                    \gap/ stays  \- gap -/
//! ```

use std::cell::LazyCell;
use std::ops::Range;

use consthoist_objects::elf::Symbol;
use consthoist_objects::thumb::Operation;
use rustc_hash::FxHashSet;

use super::jump_table::LLVM_SEQUENCE;
use super::{Code, LocatedInstruction};
use crate::producer::Producer;
use crate::program::{Function, Program};

/// The most bytes that a compiler reaches by `adr` among the literals that it also loads directly:
/// the two halves of a `double`.
const ADDRESSED_BYTES: usize = 8;

/// What a function consists of. Offsets count from the start of its section.
#[derive(Default)]
pub(crate) struct Body {
    /// The stretches of literals and padding that can be removed, in ascending order.
    pub(crate) gaps: Vec<Range<usize>>,
    /// The places that have to keep their addresses modulo four, in ascending order: the starts of
    /// data that stays, and of blocks that a `nop` aligns.
    pub(crate) aligned: Vec<usize>,
    /// Whether there are signs of assembly code, or of a jump by offsets that cannot be patched.
    /// Either way, the instructions have to keep their distances.
    pub(crate) is_rigid: bool,
}

impl Body {
    /// `None` if something other than a load may depend on where the function's literals are.
    pub(crate) fn new(
        program: &Program<'_>,
        function: &Function<'_>,
        producer: Producer,
    ) -> Option<Body> {
        let (code, instructions) = (program.code(function.id)?, program.instructions(function));
        let bytes = program.section(function.id).data;
        instructions.iter().all(|it| is_understood(code, it)).then_some(())?;

        let mut body = Body::default();
        for data in code.data_in(&function.bytes) {
            let table_end = code.table_at(data.start).map_or(data.start, |it| it.bytes.end);
            let kept = data_that_stays(code, bytes, table_end..data.end)?;
            body.aligned.extend((!kept.is_empty()).then_some(kept.start));
            body.gaps.extend([table_end..kept.start, kept.end..data.end]);
        }
        let may_align_blocks = producer.aligns_loops() && program.section(function.id).align() >= 4;
        let has_own_nop = !body.explain_nops(code, function, instructions, may_align_blocks);
        body.aligned.sort_unstable();
        body.join_gaps();

        let code_end = instructions.iter().rfind(|it| !is_nop(it))?.end();
        let is_own = |it: &Symbol<'_>| it.is_function() && it.start() == function.bytes.start;
        let end = function.symbols.iter().filter(|it| is_own(it)).map(|it| it.end()).max()?;
        let mut labels = function.symbols.iter().filter(|it| it.start() > function.bytes.start);
        let has_label = labels.clone().next().is_some();
        let is_at_code = |it: &&Symbol<'_>| it.start() < code_end && code.at(it.start()).is_some();
        (end > function.bytes.start && labels.all(is_at_code)).then_some(())?;

        // Only an assembler puts a pool after the end of its function.
        let exceeds_size =
            code_end > end || code.readers_of(end..function.bytes.end).next().is_some();
        body.is_rigid = has_label
            || has_own_nop
            || exceeds_size
            || !instructions.iter().all(|it| can_jump_anywhere(code, bytes, instructions, it));
        Some(body)
    }

    /// Records the `nop`s among the `instructions` of a `function` that are padding, or that align a
    /// block. Returns false if any is left, which the programmer may have written to pass time.
    fn explain_nops(
        &mut self,
        code: &Code,
        function: &Function<'_>,
        instructions: &[LocatedInstruction],
        may_align_blocks: bool,
    ) -> bool {
        let targets = LazyCell::new(|| {
            FxHashSet::from_iter(instructions.iter().filter_map(|it| it.target()))
        });
        let mut are_all_explained = true;
        for nops in instructions.chunk_by(|a, b| is_nop(a) && is_nop(b) && a.end() == b.offset) {
            let (true, Some(last)) = (is_nop(&nops[0]), nops.last()) else { continue };
            let nops = nops[0].offset..last.end();
            let is_last = nops.end == function.bytes.end;
            let aligns_block = || {
                (nops.len(), nops.end % 4) == (2, 0)
                    && targets.contains(&nops.end)
                    && !targets.contains(&nops.start)
            };
            if nops.start > function.bytes.start
                && (code.is_data(nops.end) || is_last && is_unreachable(code, nops.start))
            {
                self.gaps.push(nops);
            } else if may_align_blocks && aligns_block() {
                // It may be the programmer's all the same, so both it and the alignment stay.
                self.aligned.push(nops.end);
            } else {
                // LLVM aligns its Thumb-1 table jumps.
                are_all_explained &= is_last || code.table_at(nops.end + LLVM_SEQUENCE).is_some();
            }
        }
        are_all_explained
    }

    /// Sorts the gaps, drops the empty ones and merges those that touch.
    fn join_gaps(&mut self) {
        self.gaps.retain(|it| !it.is_empty());
        self.gaps.sort_by_key(|it| it.start);
        self.gaps.dedup_by(|next, gap| {
            let touches = gap.end == next.start;
            gap.end = if touches { next.end } else { gap.end };
            touches
        });
    }
}

fn is_nop(located: &LocatedInstruction) -> bool {
    located.operation() == Operation::Nop && !located.is_conditional
}

/// Whether control cannot fall through to `offset`.
fn is_unreachable(code: &Code, offset: usize) -> bool {
    let before = code.instructions_in(&(offset.saturating_sub(4)..offset)).last();
    before.filter(|it| it.end() == offset).is_none_or(LocatedInstruction::is_barrier)
}

/// Whether it is known what the instruction does with `pc`.
fn is_understood(code: &Code, located: &LocatedInstruction) -> bool {
    match (located.operation(), located.data_target()) {
        (Operation::ReadsPc, _) => code.table_at(located.offset + LLVM_SEQUENCE).is_some(),
        (_, Some(target)) => code.is_data(target) && code.relocation_at(located.offset).is_none(),
        _ => true,
    }
}

/// The part of the `data` that cannot be removed, which may be empty. The rest is literals and
/// their padding. `None` if nothing explains why some of the data is there.
fn data_that_stays(code: &Code, bytes: &[u8], data: Range<usize>) -> Option<Range<usize>> {
    let mut kept: Option<Range<usize>> = None;
    // The jump before a table of addresses, or of offsets in an unknown format, may reach it by `pc`.
    let before = code.instructions_in(&(data.start.saturating_sub(6)..data.start));
    let jump = before.iter().rfind(|it| it.operation() != Operation::Nop);
    if jump.is_some_and(|it| {
        it.operation() == Operation::TableJump && code.table_at(it.end()).is_none()
    }) {
        kept = Some(data.start..data.start);
    }

    let mut explained = data.start;
    let readers = code.readers_of(data.clone()).map(|(target, it)| (target, Some(it.operation())));
    for (target, operation) in readers.chain([(data.end, None)]) {
        let unread = bytes.get(explained..target).unwrap_or_default();
        let is_padding = unread.len() < 8
            && unread.iter().all(|&byte| byte == 0)
            && code.relocations_in(explained..target).is_empty();
        match &mut kept {
            Some(kept) if !unread.is_empty() => kept.end = kept.end.max(target),
            None if !is_padding || unread.len() == data.len() && data.len() >= 4 => return None,
            _ => {}
        }
        let end = match operation {
            Some(Operation::Load(form, _)) if target % 4 == 0 => target + form.size(),
            Some(_) => {
                let kept = kept.get_or_insert(target.min(explained.max(data.start))..target);
                kept.end = kept.end.max(data.end.min(target + ADDRESSED_BYTES));
                target
            }
            None => target,
        };
        (end <= data.end).then_some(())?;
        if let Some(kept) = kept.as_mut().filter(|it| it.contains(&target)) {
            kept.end = kept.end.max(end);
        }
        explained = explained.max(end);
    }
    // Keep every literal that overlaps the start of the data that stays.
    let mut kept = kept.unwrap_or(data.end..data.end);
    if code.readers_of(data.start..kept.start).any(|(target, it)| {
        matches!(it.operation(), Operation::Load(form, _) if target + form.size() > kept.start)
    }) {
        kept.start = data.start;
    }
    (kept.start.is_multiple_of(2) && kept.end.is_multiple_of(2) && data.end.is_multiple_of(2))
        .then_some(kept)
}

/// Whether the instruction still finds its targets if they move. A computed jump does if its table
/// is known, or if it goes to an absolute address and all that the function reaches by `adr` is
/// relocated.
fn can_jump_anywhere(
    code: &Code,
    bytes: &[u8],
    function: &[LocatedInstruction],
    located: &LocatedInstruction,
) -> bool {
    let is_relocated = |it: &LocatedInstruction| match it.operation() {
        Operation::Address(_) => it.data_target().and_then(|it| code.relocation_at(it)).is_some(),
        _ => true,
    };
    match (located.operation(), &bytes[located.bytes()]) {
        (Operation::UnknownJump, _) => false,
        (Operation::TableJump, _) if code.table_at(located.end()).is_some() => true,
        // `mov pc, r0`, `ldr pc, [r1, r0, lsl #2]`, and `bx r0`.
        (Operation::TableJump, [_, 0x46] | [_, 0xf8, _, _]) => function.iter().all(is_relocated),
        (Operation::TableJump, _) => false,
        // Thumb-1 returns by popping into a register, and so needs no table.
        (Operation::IndirectJump, _) => {
            let before = code.instructions_in(&(located.offset.saturating_sub(4)..located.offset));
            before.iter().any(|it| bytes[it.offset + 1] == 0xbc)
                || function.iter().all(is_relocated)
        }
        _ => true,
    }
}
