//! The search for one function's smallest plan, for a caller that compiles and measures.
//!
//! Input: a function, and then the measured size of each plan that the search proposes. Output: the
//! smallest plan. It first proposes no hoisting and the plan of each [recipe](candidates). From the best
//! of those it goes on by *moves*: drop a base, adopt one from another plan, or leave some uses literal.
//!
//! ```text
//! round 1   no hoisting: 120 B    plan A: 112 B    plan B: 116 B
//! round 2   A without its base 1: 110 B            A with base 0 of B: 114 B
//! ```

mod candidates;
mod edit;
mod union;

use std::collections::{BTreeMap, VecDeque};

use candidates::Candidate;
use consthoist_ir::{FunctionId, Module};
use consthoist_target::Role;
use union::{Adoption, Move, Union};

use crate::pass::Pass;
use crate::{Decision, Error, Options, Reason, Survey, Use};

/// How many moves are measured in one round. Only the best is made, so the others that help are tried again.
const WIDTH: usize = 4;
const LITERAL: Decision = Decision::Left(Reason::NoGain);

/// A decision for each use in the [`Union`].
type Choice = Vec<Decision>;

/// How far a [`Search`] may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// The most plans to propose.
    pub tries: usize,
    /// Whether a function that is built for speed gets only bases that are predicted to be no slower.
    pub keeps_speed: bool,
}

/// The measured bytes of one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Its instructions.
    pub code: u64,
    /// The entries that it uses in the module's constant pools.
    pub pool: u64,
}

impl Size {
    /// Both together.
    pub fn total(self) -> u64 {
        self.code + self.pool
    }

    /// Whether this is the larger. A smaller pool does not excuse larger code.
    pub fn exceeds(self, other: Size) -> bool {
        self.code > other.code || self.total() > other.total()
    }
}

/// Looks for one function's smallest plan, for a caller that can compile plans and measure them.
///
/// ```
/// use consthoist::{Effort, Options, Search, Size, ir::{FunctionId, Module}};
///
/// let module = Module::parse(
///     r#"target triple = "aarch64"
///        define i64 @f(i64 %x) {
///          %a = xor i64 %x, 81985529216486895
///          %b = mul i64 %a, 81985529216486903
///          ret i64 %b
///        }"#,
/// )?;
/// let effort = Effort { tries: 8, keeps_speed: false };
/// let mut search = Search::new(&module, FunctionId::new(0), &Options::default(), effort)?.unwrap();
/// while let plans @ [_, ..] = &search.propose()[..] {
///     // A real caller applies each plan to a copy of the module, and compiles that.
///     let size = |bases: usize| Size { code: if bases == 0 { 44 } else { 32 }, pool: 0 };
///     search.record(&plans.iter().map(|it| size(it.plan.bases.len())).collect::<Vec<_>>());
/// }
/// assert_eq!(search.result().unwrap().1, 12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Search {
    /// The planner's distinct plans.
    plans: Vec<Survey>,
    union: Union,
    /// The bases of all plans. Those that are predicted to save most come first.
    adoptions: Vec<Adoption>,
    /// The moves that are yet to be tried.
    moves: VecDeque<Move>,
    /// The moves that await their sizes, and where each leads.
    proposed: Vec<(Move, Choice)>,
    tried: Vec<Choice>,
    /// The most plans to propose in all.
    tries: usize,
    /// The size of the first plan tried, which hoists nothing.
    unhoisted: Option<Size>,
    best: Choice,
    /// What `best` saves.
    saved: u64,
}

impl Search {
    /// Plans the function under several settings. `None` if no plan has anything to offer.
    pub fn new(
        module: &Module,
        function: FunctionId,
        options: &Options<'_>,
        effort: Effort,
    ) -> Result<Option<Search>, Error> {
        let keeps_speed = effort.keeps_speed && !module[function].attributes.for_size;
        let (mut union, mut plans, mut adoptions) = (Union::default(), Vec::new(), Vec::new());
        let (mut pass, mut moves) = (Pass::new(options), VecDeque::from([Move::new()]));
        for Candidate { options, edit } in candidates::ranked(options, keeps_speed) {
            if moves.len() >= effort.tries.max(2) {
                break;
            }
            let Some(mut survey) = pass.survey_to_measure(module, function, options)? else {
                continue;
            };
            edit.inspect(|edit| edit.apply(&mut survey));
            if keeps_speed {
                let saved: Vec<f64> =
                    survey.plan.bases.iter().map(|it| it.instructions_saved).collect();
                survey.plan.retain(|base| saved[base] >= 0.0);
            }
            let bases = union.add(&survey);
            let mut whole: Move = bases.iter().flat_map(|base| base.uses.clone()).collect();
            whole.sort_by_key(|&(user, _)| user);
            if !moves.contains(&whole) {
                moves.push_back(whole);
                plans.push(survey);
                adoptions.extend(bases);
            }
        }
        adoptions.sort_by_key(|adoption| (adoption.uses[0].0, adoption.uses.len()));
        adoptions.dedup_by(|a, b| a.uses == b.uses);
        adoptions.sort_by(|a, b| b.bytes_saved.total_cmp(&a.bytes_saved));
        Ok((!plans.is_empty()).then(|| Search {
            best: vec![LITERAL; union.use_count()],
            plans,
            union,
            adoptions,
            moves,
            proposed: Vec::new(),
            tried: Vec::new(),
            tries: effort.tries,
            unhoisted: None,
            saved: 0,
        }))
    }

    /// The planner's distinct plans, the likeliest to be smallest first. There is at least one.
    pub fn plans(&self) -> &[Survey] {
        &self.plans
    }

    /// Lets it propose no more than so many plans in all.
    pub fn limit(&mut self, tries: usize) {
        self.tries = self.tries.min(tries.max(self.tried.len()));
    }

    /// The most plans that it may still propose.
    pub fn tries_left(&self) -> usize {
        self.tries - self.tried.len()
    }

    /// The plans to measure next. The very first hoists nothing, and there are none when the search is over.
    pub fn propose(&mut self) -> Vec<Survey> {
        // The planner's plans are whole, so they are all compared at once.
        let width = if self.tried.is_empty() { self.moves.len() } else { WIDTH };
        while self.proposed.len() < width && self.tries_left() > 0 {
            if self.moves.is_empty() && self.proposed.is_empty() {
                self.moves = self.fresh_moves();
            }
            let Some(next) = self.moves.pop_front() else { break };
            let choice = self.after(&next);
            if !self.tried.contains(&choice) {
                self.tried.push(choice.clone());
                self.proposed.push((next, choice));
            }
        }
        if self.proposed.is_empty() {
            self.tries = self.tried.len();
        }
        self.proposed.iter().map(|(_, choice)| self.plan(choice)).collect()
    }

    /// Takes the sizes of the plans that were last proposed.
    pub fn record(&mut self, sizes: &[Size]) {
        let Some(&first) = sizes.first() else { return };
        let is_start = self.unhoisted.is_none();
        let unhoisted = *self.unhoisted.get_or_insert(first);
        let mut better: Vec<_> = (self.proposed.drain(..).zip(sizes))
            .filter(|(_, size)| !size.exceeds(unhoisted))
            .map(|(proposal, size)| (unhoisted.total() - size.total(), proposal))
            .filter(|&(saved, _)| saved > self.saved)
            .collect();
        better.sort_by_key(|&(saved, _)| std::cmp::Reverse(saved));
        let mut better = better.into_iter();
        if let Some((saved, (_, choice))) = better.next() {
            (self.saved, self.best) = (saved, choice);
        }
        if !is_start {
            better.rev().for_each(|(_, (other, _))| self.moves.push_front(other));
        }
    }

    /// The smallest plan and the bytes that it saves, if it saves any.
    pub fn result(&self) -> Option<(Survey, u64)> {
        (self.saved > 0).then(|| (self.plan(&self.best), self.saved))
    }

    /// The untried moves of the coarsest kind that has any, merged so that the tries reach them all.
    fn fresh_moves(&self) -> VecDeque<Move> {
        let is_change = |next: &&Move| next.iter().any(|&(user, new)| self.best[user] != new);
        let adoptions =
            self.adoptions.iter().map(|adoption| &adoption.uses).filter(is_change).cloned();
        // Uses of one constant in one block stay together, as repeated edges into a phi must.
        let constant = |item: Use| (item.role != Some(Role::Case)).then_some(item.constant);
        let kinds: [Vec<Move>; 3] = [
            self.drops(|_, base| base).into_iter().chain(adoptions).collect(),
            self.drops(|user, base| (base, constant(self.union.use_at(user)))),
            self.drops(|user, base| (base, self.union.use_at(user).at.block)),
        ];
        for moves in kinds {
            let merged = moves.chunks(moves.len().div_ceil(self.tries_left()).max(1));
            let untried: VecDeque<Move> = (merged.map(<[Move]>::concat))
                .filter(|next| !self.tried.contains(&self.after(next)))
                .collect();
            if !untried.is_empty() {
                return untried;
            }
        }
        VecDeque::new()
    }

    /// Sorts the hoisted uses by a `key` of their index and base. Each move makes the uses of one key literals.
    fn drops<K: Ord>(&self, key: impl Fn(usize, usize) -> K) -> Vec<Move> {
        let mut groups: BTreeMap<K, Move> = BTreeMap::new();
        for (user, decision) in self.best.iter().enumerate() {
            if let Some(base) = decision.base() {
                groups.entry(key(user, base)).or_default().push((user, LITERAL));
            }
        }
        groups.into_values().collect()
    }

    /// The best choice so far, changed by one move.
    fn after(&self, next: &Move) -> Choice {
        let mut choice = self.best.clone();
        next.iter().for_each(|&(user, decision)| choice[user] = decision);
        choice
    }

    fn plan(&self, choice: &Choice) -> Survey {
        self.union.survey(&self.plans[0], choice)
    }
}
