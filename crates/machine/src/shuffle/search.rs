//! Fills the perfect-shuffle table by enumerating straight-line programs in order of length.
//!
//! A step may read any earlier result, so an intermediate that two steps need is counted once.

use super::Operator;

/// For each lane of a vector, the lane of the two inputs that it holds.
type Mask = [u8; 4];

/// In a mask, a lane that may hold anything.
pub(super) const ANY: u8 = 8;

const INPUTS: [Mask; 2] = [[0, 1, 2, 3], [4, 5, 6, 7]];

/// One step of a program: an index into the operators, and the values that the operator reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) operator: usize,
    pub(super) inputs: [u8; 2],
}

/// The index of `mask` in the table.
pub(super) fn index(mask: Mask) -> usize {
    mask.into_iter().fold(0, |index, lane| index * 9 + usize::from(lane))
}

/// A shortest program for each mask that has one of at most `longest` steps.
pub(super) fn shortest(operators: &[Operator], longest: u8) -> Vec<Option<Vec<Step>>> {
    let size = index([ANY; 4]) + 1;
    let mut search = Search {
        operators,
        values: INPUTS.to_vec(),
        program: Vec::new(),
        table: vec![None; size],
        missing: size,
    };
    INPUTS.into_iter().for_each(|input| search.record(input));
    for length in 1..=longest {
        search.extend(length);
    }
    search.table
}

struct Search<'a> {
    operators: &'a [Operator],
    /// The inputs, then the result of each step of the program so far.
    values: Vec<Mask>,
    program: Vec<Step>,
    table: Vec<Option<Vec<Step>>>,
    /// How many masks have no program yet.
    missing: usize,
}

impl Search<'_> {
    /// Tries every way to add `steps` more steps to the program.
    fn extend(&mut self, steps: u8) {
        let mut options = self.options(steps == 1);
        if steps > 1 {
            // What can follow a step depends only on its result.
            options.sort_by_key(|&(result, _)| result);
            options.dedup_by_key(|&mut (result, _)| result);
        }
        for (result, step) in options {
            if self.missing == 0 {
                return;
            }
            self.program.push(step);
            if steps == 1 {
                self.record(result);
            } else {
                self.values.push(result);
                self.extend(steps - 1);
                self.values.pop();
            }
            self.program.pop();
        }
    }

    /// The steps that could come next and yield something new, with their results.
    fn options(&self, is_last: bool) -> Vec<(Mask, Step)> {
        let count = self.values.len() as u8;
        let pairs = (0..count).flat_map(|first| (0..count).map(move |second| [first, second]));
        // A last step that ignores the previous result would also end a shorter program.
        let is_needed = |inputs: &[u8; 2]| !is_last || count == 2 || inputs.contains(&(count - 1));
        let mut options = Vec::new();
        for inputs in pairs.filter(is_needed) {
            let [[a, b, c, d], [e, f, g, h]] = inputs.map(|input| self.values[usize::from(input)]);
            let lanes = [a, b, c, d, e, f, g, h];
            for (index_in_set, operator) in self.operators.iter().enumerate() {
                if operator.reads_original && usize::from(inputs[1]) >= INPUTS.len() {
                    continue;
                }
                let result = operator.lanes.map(|pick| lanes[usize::from(pick)]);
                let is_new = match is_last {
                    true => self.table[index(result)].is_none(),
                    false => !self.values.contains(&result),
                };
                if is_new {
                    options.push((result, Step { operator: index_in_set, inputs }));
                }
            }
        }
        options
    }

    /// Records the current program for the mask `result`, and for each variant of it with undefined
    /// lanes. Masks that already have a program keep it.
    fn record(&mut self, result: Mask) {
        for undefined in 0..16 {
            let mask =
                [0, 1, 2, 3].map(|at| if undefined >> at & 1 == 1 { ANY } else { result[at] });
            let entry = &mut self.table[index(mask)];
            if entry.is_none() {
                *entry = Some(self.program.clone());
                self.missing -= 1;
            }
        }
    }
}
