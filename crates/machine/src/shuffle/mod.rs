//! Perfect shuffles: the cheapest instruction sequence for every four-lane mask.
//!
//! The input is a target's permute instructions, as [`Operator`]s. The output is a
//! [`ShuffleTable`], which maps each mask to a shortest [`Sequence`] of them. Its documentation has
//! an example.

mod pattern;
mod search;

use std::fmt;

pub(crate) use pattern::{Pattern, is_from_one_input};

use crate::{Target, Type};

/// An instruction that rearranges four lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    /// The mnemonic to print in a sequence.
    pub name: String,
    /// The source of each result lane: 0 to 3 in the first input, 4 to 7 in the second.
    pub lanes: [u8; 4],
    /// Whether the second input must be an input of the shuffle, rather than an intermediate
    /// result.
    pub reads_original: bool,
}

impl Operator {
    /// An instruction that can read any two values.
    pub fn new(name: impl Into<String>, lanes: [u8; 4]) -> Operator {
        Operator { name: name.into(), lanes, reads_original: false }
    }

    fn is_unary(&self) -> bool {
        self.lanes.iter().all(|&lane| lane < 4)
    }
}

/// One instruction of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permutation<'a> {
    /// The instruction.
    pub operator: &'a Operator,
    /// The operands: 0 and 1 are the shuffle's inputs, and 2 onwards the results of earlier steps.
    pub inputs: [u8; 2],
}

/// The instructions that carry out a shuffle. The last one gives the result. If there are none, the
/// result is one of the inputs.
#[derive(Clone, Copy, Debug)]
pub struct Sequence<'a> {
    operators: &'a [Operator],
    steps: &'a [search::Step],
}

impl<'a> Sequence<'a> {
    /// The instructions, in order.
    pub fn steps(self) -> impl ExactSizeIterator<Item = Permutation<'a>> {
        self.steps.iter().map(move |step| Permutation {
            operator: &self.operators[step.operator],
            inputs: step.inputs,
        })
    }
}

/// Formats the sequence as in `t1 = zip1 a, b; t2 = rev t1`.
impl fmt::Display for Sequence<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |value: u8| match value {
            0 => "a".to_owned(),
            1 => "b".to_owned(),
            _ => format!("t{}", value - 1),
        };
        for (result, Permutation { operator, inputs }) in (2..).zip(self.steps()) {
            let separator = if result == 2 { "" } else { "; " };
            write!(f, "{separator}{} = {} {}", name(result), operator.name, name(inputs[0]))?;
            if !operator.is_unary() {
                write!(f, ", {}", name(inputs[1]))?;
            }
        }
        Ok(())
    }
}

/// A shortest sequence for each of the 6,561 masks over two four-lane inputs.
///
/// The search tries all programs of one step, then two, then three. With NEON's operators 31 masks
/// are free, 756 take one instruction, 3,690 two and 2,084 three. Shuffles with other lane counts
/// are priced by the pattern of their mask.
///
/// ```
/// use consthoist_target::{Operator, ShuffleTable};
///
/// let operators = [Operator::new("zip", [0, 4, 1, 5]), Operator::new("rev", [3, 2, 1, 0])];
/// let table = ShuffleTable::new(operators, 3);
/// let sequence = table.get([Some(3), Some(3), None, Some(2)]).unwrap();
/// assert_eq!(sequence.to_string(), "t1 = rev a; t2 = zip t1, t1");
/// ```
#[derive(Clone, Debug)]
pub struct ShuffleTable {
    operators: Vec<Operator>,
    sequences: Vec<Option<Vec<search::Step>>>,
}

impl ShuffleTable {
    /// Searches all sequences of up to `longest` instructions, shortest first, and stops once every
    /// mask has one. The time grows exponentially with the length reached. Operators that name a
    /// lane above 7 are ignored.
    pub fn new(operators: impl IntoIterator<Item = Operator>, longest: u8) -> ShuffleTable {
        let is_valid = |operator: &Operator| operator.lanes.iter().all(|&lane| lane < 8);
        let operators: Vec<Operator> = operators.into_iter().filter(is_valid).collect();
        ShuffleTable { sequences: search::shortest(&operators, longest), operators }
    }

    /// The sequence for a mask, in which `None` is a lane that may hold anything.
    pub fn get(&self, mask: [Option<u32>; 4]) -> Option<Sequence<'_>> {
        let lanes = mask.map(|lane| lane.map_or(search::ANY, |lane| lane.min(8) as u8));
        let steps = self.sequences[search::index(lanes)].as_deref()?;
        Some(Sequence { operators: &self.operators, steps })
    }
}

/// The sequence that prices this shuffle of two values of type `ty`, if the target's table has one.
pub fn perfect_shuffle<'t>(
    target: &'t dyn Target,
    ty: Type,
    mask: &[Option<u32>],
) -> Option<Sequence<'t>> {
    let mask = mask.try_into().ok()?;
    let applies = ty.lanes == 4 && ty.is_legal_vector(target);
    applies.then(|| target.shuffles()?.get(mask))?
}
