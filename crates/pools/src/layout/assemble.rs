//! Builds the new contents of a section from the plans of its functions, and aims each branch, jump
//! table and load at where its target has gone.

use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::thumb::{self, LoadForm, NOP};

use super::plan::Plan;
use crate::decode::Code;
use crate::literal::Literal;
use crate::offsets::OffsetMap;
use crate::within;

/// The new form of a section. Its relocations and symbols are yet to follow.
pub(crate) struct Draft {
    pub(crate) id: InputSection,
    /// A made-up address, which is right in relation to those of the sections that it shares with.
    pub(crate) address: usize,
    /// `None` if the section keeps its alignment.
    pub(crate) align: Option<usize>,
    /// The pools hold zeros so far.
    pub(crate) bytes: Vec<u8>,
    pub(crate) map: OffsetMap,
    /// The new offsets of all data, in ascending order.
    pub(crate) data: Vec<Range<usize>>,
    /// The new offset of each literal of the new pools.
    pub(crate) literals: Vec<(usize, Literal)>,
    /// The loads from new pools, in any section.
    pub(crate) loads: Vec<AimedLoad>,
}

pub(crate) struct AimedLoad {
    pub(crate) offset: usize,
    pub(crate) form: LoadForm,
    /// The made-up address of its literal.
    pub(crate) target: usize,
}

impl Draft {
    /// `old` is the contents of the section `id`, and `plans` are those of all its functions. Also
    /// returns the old offsets that lie between an instruction and a target which it cannot reach,
    /// for each such pair.
    pub(super) fn new(
        id: InputSection,
        old: &[u8],
        code: &Code,
        plans: &[Plan],
    ) -> (Draft, Vec<Range<usize>>) {
        let (bytes, (map, data, literals, loads)) =
            (Vec::with_capacity(old.len()), Default::default());
        let address = plans[0].addresses().start;
        let mut draft = Draft { id, address, align: None, bytes, map, data, literals, loads };
        let mut too_far = Vec::new();
        let mut stretches = plans
            .iter()
            .flat_map(|plan| plan.stretches.iter().map(move |it| (plan, it)))
            .peekable();
        while let Some((plan, (stretch, layout))) = stretches.next() {
            let (mut done, mut targets) = (stretch.start, layout.targets.iter());
            for replacement in within(&plan.replacements, stretch, |it| it.old.start) {
                draft.copy(old, code, done..replacement.old.start);
                let offset = draft.bytes.len();
                draft.bytes.extend(&replacement.new);
                draft.map.push(replacement.old.clone(), replacement.new.len());
                if let Some((form, _)) = replacement.load {
                    let aimed = targets.next().and_then(|&target| draft.aim(offset, form, target?));
                    too_far.extend(aimed.is_none().then(|| replacement.old.clone()));
                }
                done = replacement.old.end;
            }
            draft.copy(old, code, done..stretch.end);

            let (code_end, next) = (draft.bytes.len(), stretches.peek().map(|it| it.1));
            draft.append_pool(&layout.literals);
            draft.pad_to(next.map_or(layout.end, |it| it.1.start));
            draft.map.push(stretch.end..stretch.end, draft.bytes.len() - code_end);
            draft.map.push(stretch.end..next.map_or(old.len(), |it| it.0.start), 0);
        }
        too_far.extend(draft.retarget_instructions(code, old.len()));
        too_far.extend(draft.retarget_tables(code, old.len()));
        (draft, too_far)
    }

    fn copy(&mut self, old: &[u8], code: &Code, offsets: Range<usize>) {
        let first = code.data.partition_point(|it| it.end <= offsets.start);
        let start = self.bytes.len();
        for data in code.data[first..].iter().take_while(|it| it.start < offsets.end) {
            let moved =
                |offset: usize| start + offset.clamp(offsets.start, offsets.end) - offsets.start;
            self.mark_data(moved(data.start)..moved(data.end));
        }
        self.bytes.extend(&old[offsets]);
    }

    fn append_pool(&mut self, literals: &[Literal]) {
        for &literal in literals {
            self.pad_to((self.address + self.bytes.len()).next_multiple_of(4));
            let offset = self.bytes.len();
            self.bytes.resize(offset + literal.size(), 0);
            self.literals.push((offset, literal));
            self.mark_data(offset..self.bytes.len());
        }
    }

    fn pad_to(&mut self, address: usize) {
        let missing = address.saturating_sub(self.address + self.bytes.len());
        self.bytes.extend(NOP.iter().cycle().take(missing));
    }

    fn mark_data(&mut self, offsets: Range<usize>) {
        match self.data.last_mut() {
            Some(last) if last.end == offsets.start => last.end = offsets.end,
            _ => self.data.extend((!offsets.is_empty()).then_some(offsets)),
        }
    }

    fn aim(&mut self, offset: usize, form: LoadForm, target: usize) -> Option<()> {
        self.loads.push(AimedLoad { offset, form, target });
        thumb::retarget(&mut self.bytes[offset..], self.address + offset, target)
    }

    /// Patches the branches, and the references to data that stays. Returns the spans of those that
    /// fall short.
    fn retarget_instructions(&mut self, code: &Code, old_size: usize) -> Vec<Range<usize>> {
        let mut too_far = Vec::new();
        for located in &code.instructions {
            let Some(target) =
                located.target().filter(|_| code.relocation_at(located.offset).is_none())
            else {
                continue;
            };
            let Some(offset) = self.map.kept(located.offset) else { continue };
            let new_target = match located.data_target() {
                _ if target > old_size => None,
                Some(_) => self.map.kept(target),
                None => Some(self.map.get(target)),
            };
            // An encoding that cannot be patched is fine as long as it need not be.
            let address = self.address + offset;
            let is_right = new_target.map(|it| self.address + it).is_some_and(|target| {
                address % 4 == located.offset % 4
                    && located.instruction.target(address) == Some(target)
                    || thumb::retarget(&mut self.bytes[offset..], address, target).is_some()
            });
            too_far.extend((!is_right).then(|| span(located.offset, target.min(old_size))));
        }
        too_far
    }

    fn retarget_tables(&mut self, code: &Code, old_size: usize) -> Vec<Range<usize>> {
        let mut too_far = Vec::new();
        for table in &code.tables {
            let start = self.map.get(table.bytes.start);
            for &(entry, target) in &table.entries {
                let entry = self
                    .bytes
                    .get_mut(start + entry - table.bytes.start..)
                    .filter(|_| target <= old_size);
                if entry.and_then(|it| table.retarget(it, start, self.map.get(target))).is_none() {
                    too_far.push(span(table.bytes.start, target.min(old_size)));
                }
            }
        }
        too_far
    }
}

fn span(from: usize, to: usize) -> Range<usize> {
    from.min(to)..to.max(from + 1)
}
