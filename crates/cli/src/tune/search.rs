//! The search for one function's smallest plan. It proposes plans and is told their sizes.
//!
//! It starts from the best of the planner's plans and of no hoisting. From there it climbs down by
//! moves: drop a base, take one from another plan, or leave a few of a base's uses literal.

use std::collections::{BTreeMap, VecDeque};

use consthoist::{Decision, Reason, Survey};

use super::sizes::Size;
use super::union::{Move, Offer, Union};

/// How many moves are tried side by side. Each that helps, except the best, must be tried again.
const WIDTH: usize = 4;
const LITERAL: Decision = Decision::Left(Reason::NoGain);

/// A decision for each use in the [`Union`].
type Choice = Vec<Decision>;

pub(super) struct Search {
    /// Holds the bases and uses of all plans.
    survey: Survey,
    /// The most promising first.
    offers: Vec<Offer>,
    moves: VecDeque<Move>,
    /// The moves that await their sizes, and where each leads.
    proposed: Vec<(Move, Choice)>,
    tried: Vec<Choice>,
    tries: usize,
    /// The size of the first plan tried, which hoists nothing.
    unhoisted: Option<Size>,
    best: Choice,
    /// What `best` saves.
    saved: u64,
}

impl Search {
    /// Takes one function's survey under each setting. `None` if no plan has anything to offer.
    pub(super) fn new(surveys: &[&Survey], tries: usize) -> Option<Search> {
        let mut union = Union::default();
        let plans: Vec<Vec<Offer>> = surveys.iter().map(|survey| union.add(survey)).collect();
        let whole = |plan: &Vec<Offer>| plan.iter().flat_map(|offer| offer.uses.clone()).collect();
        let moves = [Move::new()].into_iter().chain(plans.iter().map(whole)).collect();

        let mut offers: Vec<Offer> = plans.into_iter().flatten().collect();
        offers.sort_by_key(|offer| (offer.uses[0].0, offer.uses.len()));
        offers.dedup_by(|a, b| a.uses == b.uses);
        offers.sort_by(|a, b| b.bytes_saved.total_cmp(&a.bytes_saved));
        if offers.is_empty() {
            return None;
        }
        let survey = union.into_survey(surveys[0]);
        Some(Search {
            best: vec![LITERAL; survey.sites.len()],
            survey,
            offers,
            moves,
            proposed: Vec::new(),
            tried: Vec::new(),
            tries,
            unhoisted: None,
            saved: 0,
        })
    }

    /// The most plans that it may still propose.
    pub(super) fn tries_left(&self) -> usize {
        self.tries - self.tried.len()
    }

    /// The plans to measure next. There are none when the search is over.
    pub(super) fn propose(&mut self) -> Vec<Survey> {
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
    pub(super) fn record(&mut self, sizes: &[Size]) {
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
    pub(super) fn result(&self) -> Option<(Survey, u64)> {
        (self.saved > 0).then(|| (self.plan(&self.best), self.saved))
    }

    /// The untried moves of the coarsest kind that has any, merged so that the tries reach them all.
    fn fresh_moves(&self) -> VecDeque<Move> {
        let is_change = |next: &&Move| next.iter().any(|&(user, new)| self.best[user] != new);
        let adoptions = self.offers.iter().map(|offer| &offer.uses).filter(is_change).cloned();
        let uses = &self.survey.problem.uses;
        // Uses of one constant in one block stay together, as repeated edges into a phi must.
        let kinds: [Vec<Move>; 3] = [
            self.drops(|_, base| base).into_iter().chain(adoptions).collect(),
            self.drops(|user, base| (base, uses[user].constant)),
            self.drops(|user, base| (base, uses[user].at.block)),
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

    /// Sorts the hoisted uses by a `key` of their index and base. Each move makes one lot literal.
    fn drops<K: Ord>(&self, key: impl Fn(usize, usize) -> K) -> Vec<Move> {
        let mut lots: BTreeMap<K, Move> = BTreeMap::new();
        for (user, decision) in self.best.iter().enumerate() {
            if let Decision::Hoisted { base, .. } = *decision {
                lots.entry(key(user, base)).or_default().push((user, LITERAL));
            }
        }
        lots.into_values().collect()
    }

    fn after(&self, next: &Move) -> Choice {
        let mut choice = self.best.clone();
        next.iter().for_each(|&(user, decision)| choice[user] = decision);
        choice
    }

    fn plan(&self, choice: &Choice) -> Survey {
        let mut survey = self.survey.clone();
        let mut is_used = vec![false; survey.plan.bases.len()];
        for decision in choice {
            if let Decision::Hoisted { base, .. } = *decision {
                is_used[base] = true;
            }
        }
        survey.plan.decisions.clone_from(choice);
        survey.plan.retain(|base| is_used[base]);
        survey
    }
}
