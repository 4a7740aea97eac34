//! The new form of one function: its edits, and the addresses of its code and its pools.

use std::ops::Range;

use consthoist_objects::thumb::{Encoded, LoadForm};

use super::place::{Alignment, Layout};
use crate::literal::Literal;

/// Its addresses are made up, but right modulo the alignment of the function's run.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) entry: Alignment,
    /// In ascending order.
    pub(super) replacements: Vec<Replacement>,
    /// The old offsets of each stretch, and where it goes. Never empty.
    pub(super) stretches: Vec<(Range<usize>, Layout)>,
}

/// An instruction that is changed or deleted.
#[derive(Clone)]
pub(super) struct Replacement {
    pub(super) old: Range<usize>,
    pub(super) new: Encoded,
    /// If the new instruction is a load, which is yet to be aimed: its form and its literal.
    pub(super) load: Option<(LoadForm, Literal)>,
}

impl Plan {
    /// The plan that leaves the function at these `offsets` of its section as it is.
    pub(super) fn unchanged(offsets: Range<usize>, entry: Alignment) -> Plan {
        let start = entry.next(0);
        let layout = Layout { start, end: start + offsets.len(), ..Layout::default() };
        Plan { entry, replacements: Vec::new(), stretches: vec![(offsets, layout)] }
    }

    /// Whether the plan changes the function at these `offsets` of its section.
    pub(super) fn changes(&self, offsets: &Range<usize>) -> bool {
        !self.replacements.is_empty()
            || self.stretches[0].0 != *offsets
            || self.addresses().len() != offsets.len()
    }

    /// From the function's entry to the end of its last pool.
    pub(super) fn addresses(&self) -> Range<usize> {
        self.stretches[0].1.start..self.stretches[self.stretches.len() - 1].1.end
    }

    /// Moves the function, and the literals that it loads, to the first aligned place from `address`
    /// on. Returns its new end.
    pub(super) fn move_to(&mut self, address: usize) -> usize {
        let distance = self.entry.next(address).wrapping_sub(self.addresses().start);
        for (_, Layout { start, end, targets, .. }) in &mut self.stretches {
            let addresses = [start, end].into_iter().chain(targets.iter_mut().flatten());
            addresses.for_each(|it| *it = it.wrapping_add(distance));
        }
        self.addresses().end
    }
}
