//! Works out a [`Problem`]'s register pressure from what each step defines and reads.

use consthoist_ir::analysis::{LiveRanges, Loops};
use consthoist_ir::{BlockId, InstId};
use rustc_hash::FxHashMap;

use crate::{Point, Problem, ProblemError};

/// Records where a function's SSA values are defined and read, and computes each
/// [`Step::live`](crate::Step::live) from their live ranges.
///
/// A value is identified by any number of your choice, and is defined once. Do not define values
/// that take no general-purpose register, nor the constants that are the problem's uses: a read of
/// a value without a definition is ignored. Definitions and reads may be recorded in any order.
///
/// ```
/// use consthoist::{Block, Liveness, Point, Problem, Step};
///
/// // f(a, b) { c = a + b; return c ^ a }
/// let entry = Block { steps: vec![Step::default(); 3], ..Block::default() };
/// let mut problem = Problem { blocks: vec![entry], uses: Vec::new() };
/// let [add, xor, ret] = [0, 1, 2].map(|step| Point { block: 0, step });
/// let [a, b, c, result] = [0, 1, 2, 3];
///
/// let mut liveness = Liveness::default();
/// liveness.parameter(a, 0, 1);
/// liveness.parameter(b, 0, 1);
/// liveness.define(c, add, 1);
/// liveness.define(result, xor, 1);
/// for (value, at) in [(a, add), (b, add), (c, xor), (a, xor), (result, ret)] {
///     liveness.read(value, at);
/// }
/// liveness.fill(&mut problem)?;
/// let live: Vec<u32> = problem.blocks[0].steps.iter().map(|step| step.live).collect();
/// assert_eq!(live, [2, 2, 1]);
/// # Ok::<(), consthoist::ProblemError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    definitions: Vec<Definition>,
    reads: Vec<(Point, usize)>,
}

#[derive(Clone, Copy, Debug)]
struct Definition {
    value: usize,
    at: Point,
    is_parameter: bool,
    registers: u8,
}

impl Liveness {
    /// An empty `Liveness`, with capacity for a typical function of `steps` instructions.
    pub fn with_capacity(steps: usize) -> Liveness {
        Liveness { definitions: Vec::with_capacity(steps), reads: Vec::with_capacity(2 * steps) }
    }

    /// Records that `value` is a phi or a parameter of `block`, and occupies `registers` registers.
    /// The function's own parameters are those of block 0.
    pub fn parameter(&mut self, value: usize, block: usize, registers: u8) {
        let at = Point { block, step: 0 };
        self.definitions.push(Definition { value, at, is_parameter: true, registers });
    }

    /// Records that `value` is a result of the instruction `at`, and occupies `registers`
    /// registers.
    pub fn define(&mut self, value: usize, at: Point, registers: u8) {
        self.definitions.push(Definition { value, at, is_parameter: false, registers });
    }

    /// Records that the instruction `at` reads `value`. A phi's input or a block argument is read
    /// by the terminator of the predecessor block.
    pub fn read(&mut self, value: usize, at: Point) {
        self.reads.push((at, value));
    }

    /// Sets `live` in every step. The problem's `successors` and `is_call` fields must already be
    /// set.
    pub fn fill(mut self, problem: &mut Problem) -> Result<(), ProblemError> {
        problem.validate()?;
        self.reads.sort_by_key(|&(at, _)| at);
        let numbers = self.number_values(problem)?;

        let mut starts = vec![0];
        starts.extend(problem.blocks.iter().scan(0, |end, block| {
            *end += block.steps.len();
            Some(*end)
        }));
        let inst = |at: Point| InstId::new(starts[at.block] + at.step);
        let definitions =
            self.definitions.iter().map(|&Definition { at, is_parameter, registers, .. }| {
                (BlockId::new(at.block), (!is_parameter).then(|| inst(at)), registers.into())
            });
        let mut ranges = LiveRanges::new(problem.steps(), definitions);
        let cfg = problem.cfg();
        for &(at, value) in
            self.reads.iter().filter(|(at, _)| cfg.is_reachable(BlockId::new(at.block)))
        {
            if let Some(&number) = numbers.get(&value) {
                ranges.read(number, BlockId::new(at.block), Some(inst(at)));
            }
        }
        let body =
            |block: BlockId| (starts[block.index()]..starts[block.index() + 1]).map(InstId::new);
        let pressure = ranges.pressure(&cfg, &Loops::new(&cfg), body);
        for (step, live) in
            problem.blocks.iter_mut().flat_map(|block| &mut block.steps).zip(pressure)
        {
            step.live = if step.is_call { live.across } else { live.before };
        }
        Ok(())
    }

    /// Checks that all recorded points exist, and maps each value to the index of its only
    /// definition.
    fn number_values(&self, problem: &Problem) -> Result<FxHashMap<usize, usize>, ProblemError> {
        let definitions = self.definitions.iter().map(|it| (it.at, it.value));
        let mut mentions = definitions.chain(self.reads.iter().copied());
        if let Some((_, value)) = mentions.find(|&(at, _)| !problem.contains(at)) {
            return Err(ProblemError::MisplacedValue(value));
        }
        let mut numbers =
            FxHashMap::with_capacity_and_hasher(self.definitions.len(), Default::default());
        for (number, &Definition { value, .. }) in self.definitions.iter().enumerate() {
            if numbers.insert(value, number).is_some() {
                return Err(ProblemError::RedefinedValue(value));
            }
        }
        Ok(numbers)
    }
}
