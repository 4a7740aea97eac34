//! Follows one register into a callee, to learn whether the callee may use its value or change it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::Kind;
use super::listing::{Listings, Node};

/// What a callee that is not known may read: `r0` to `r3`, and the platform's register `r9`.
const READ_BY_UNKNOWN: u16 = 0x20f;
/// `r4` to `r11`.
const CALLEE_SAVED: u16 = 0xff0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    MayRead,
    /// Whether the register may hold another value once the callee returns.
    MayChange,
}

pub(super) struct Callees<'a> {
    listings: &'a Listings<'a>,
    /// The answers so far, for calls of these instructions.
    answers: FxHashMap<(Question, usize, Node), bool>,
}

impl<'a> Callees<'a> {
    pub(super) fn new(listings: &'a Listings<'a>) -> Callees<'a> {
        Callees { listings, answers: FxHashMap::default() }
    }

    /// Answers a `question` about a `register` and a call of `callee`, which is `None` if it is unknown.
    pub(super) fn ask(
        &mut self,
        question: Question,
        register: usize,
        callee: Option<Node>,
    ) -> bool {
        let is_saved = CALLEE_SAVED >> register & 1 == 1;
        let by_unknown = question == Question::MayRead && READ_BY_UNKNOWN >> register & 1 == 1;
        let entry = match callee {
            _ if question == Question::MayChange && !is_saved => return true,
            None => return by_unknown,
            Some(entry) => entry,
        };
        if let Some(&answer) = self.answers.get(&(question, register, entry)) {
            return answer;
        }
        // Search all that can be reached with the register's value intact.
        let (mut work, mut seen, mut entered) =
            (vec![(entry, true)], FxHashSet::default(), Vec::new());
        let mut is_found = false;
        while let Some((node, is_entry)) = work.pop().filter(|_| !is_found) {
            match self.answers.get(&(question, register, node)).filter(|_| is_entry) {
                Some(&answer) => is_found = answer,
                None if seen.insert(node) => {
                    entered.extend(is_entry.then_some(node));
                    is_found = self
                        .visit(question, register, node, &mut work)
                        .is_none_or(|calls_unknown| calls_unknown && by_unknown);
                }
                None => {}
            }
        }
        // If nothing was found, that holds for every function on the way too.
        let known = if is_found { vec![entry] } else { entered };
        self.answers.extend(known.into_iter().map(|it| ((question, register, it), is_found)));
        is_found
    }

    /// Adds to `work` where the register's value goes from a `node`, and whether each is a function's
    /// entry. Returns whether it goes to unknown code, or `None` if the answer to the `question` is yes.
    fn visit(
        &self,
        question: Question,
        register: usize,
        node: Node,
        work: &mut Vec<(Node, bool)>,
    ) -> Option<bool> {
        let (listing, flow) = (&self.listings.all[node.0], self.listings.flow(node));
        let listed = &listing.instructions[node.1];
        let has = |registers: u16| registers >> register & 1 == 1;
        let saves = listed.effects.kind == Kind::Push && has(listed.effects.reads & CALLEE_SAVED);
        let (is_yes, ends) = match question {
            Question::MayRead => {
                (has(listed.effects.reads) && !saves, has(listed.effects.overwrites))
            }
            Question::MayChange => (has(listed.effects.may_change), saves),
        };
        (!is_yes && !flow.is_lost).then_some(())?;
        let if_skipped = listing.successor(node.1).filter(|_| listed.is_conditional);
        let next = flow.next.into_iter().filter(|_| !ends).chain(if_skipped);
        work.extend(next.map(|it| ((node.0, it), false)));
        work.extend(flow.callee.flatten().filter(|_| !ends).map(|it| (it, true)));
        Some(!ends && flow.callee == Some(None))
    }
}
