//! Placement: chooses where to materialize one base, which may be at several points.
//!
//! Input: a group, and the free registers. Output: the [`Placement`]s that gain most, each with the
//! members that it serves. A base must dominate its uses, so the choice is a dynamic programme over the
//! dominator tree. Only the members' places, their common dominators and the colder blocks above those
//! can be best, so the tree is cut down to them, and k members take O(k log k) time.
//!
//! ```text
//!       entry  ← one placement here serves a and b
//!      /  |  \
//!     a   b   (no free register)
//!              |
//!              c  ← a second placement, or none if c gains less than the base costs
//! ```

use typed_index_collections::TiVec;

use super::context::Context;
use super::group::Group;
use super::ids::NodeId;
use super::pressure::{RegisterPressure, Segment, Storage};
use super::state::State;
use crate::weighted_cost::WeightedCost;
use crate::{Point, Reason, limits};

/// One materialization of a base.
pub(super) struct Placement {
    pub(super) at: Point,
    /// The members that it serves, as indices into the group's.
    pub(super) members: Vec<usize>,
    /// The segments through which the base stays in a register.
    pub(super) segments: Vec<Segment>,
    /// Whether the base takes one more callee-saved register.
    pub(super) is_callee_saved: bool,
    /// The points where the base is reloaded from the stack.
    pub(super) reloads: Vec<Point>,
}

/// The dominator tree, cut down to the points that matter to one group. Parents come before their children.
#[derive(Default)]
pub(super) struct PlacementTree {
    nodes: TiVec<NodeId, Node>,
    /// For each member of the group, the node at its web's place.
    member_nodes: Vec<NodeId>,
    /// The point of each node, paired with its sort key in the dominator tree's preorder.
    points: Vec<(u64, Point)>,
}

/// A point where the base could be materialized.
struct Node {
    at: Point,
    /// The parent, and where the base would be kept on its way from there to here.
    edge: Option<(NodeId, Storage)>,
    /// What keeps the base from a free register on that edge, or else on an edge to a child.
    obstacle: Option<Reason>,
    /// Whether the base is on the stack when it comes from above. It stays there until a member needs it.
    is_on_stack: bool,
    /// What the members at this point gain.
    gain: f64,
    solution: Solution,
}

/// What the dynamic programme knows of the subtree below a node.
#[derive(Clone, Copy, Default)]
struct Solution {
    /// The most that the subtree can gain if the base comes from above.
    with_base: f64,
    /// The most that it can gain if not, and so has to pay for materializations of its own.
    without_base: f64,
    /// Whether `without_base` is reached by materializing the base at this node.
    materializes_here: bool,
    /// The index of the placement whose base is available at this node.
    placement: Option<usize>,
}

impl Node {
    fn needs_reload(&self, dearest: Storage) -> bool {
        dearest == Storage::Stack && self.is_on_stack && self.gain > 0.0
    }
}

impl PlacementTree {
    /// Solves the tree up to three times, and returns the best: with free registers only, with a
    /// callee-saved one too, and with the stack too.
    pub(super) fn place(
        &mut self,
        cx: &Context<'_>,
        state: &mut State,
        group: &Group<'_>,
    ) -> Vec<Placement> {
        let (Context { model, flow, .. }, base) = (cx, &group.base);
        self.build(cx, state, group);
        for (member, &node) in group.members.iter().zip(&self.member_nodes) {
            if let Some(obstacle) = self.nodes[node].obstacle {
                let users = state.baseline.uses_of(&state.baseline.webs[member.web]);
                state.draft.note_obstacle(users, obstacle);
            }
        }
        let (mut best, mut best_gain) = (Vec::new(), f64::NEG_INFINITY);
        for dearest in [Storage::FreeRegister, Storage::CalleeSavedRegister, Storage::Stack] {
            let is_free = dearest == Storage::FreeRegister;
            if (is_free || self.has_edge_with(dearest))
                && let Some((_, build)) = model.materialization(base, dearest == Storage::Stack)
            {
                let save = if is_free { 0.0 } else { model.score(model.callee_save_cost(base)) };
                let gain = self.solve(
                    |at| model.score(WeightedCost::of_build(build, flow.frequency(at))),
                    |at| model.score(WeightedCost::of(model.spill_cost(base), flow.frequency(at))),
                    dearest,
                ) - save;
                if gain > best_gain {
                    (best, best_gain) = (self.placements(dearest), gain);
                }
            }
        }
        best
    }

    /// Makes this the tree of `group`.
    fn build(&mut self, cx: &Context<'_>, state: &mut State, group: &Group<'_>) {
        let members = group.members.iter().map(|it| (state.baseline.webs[it.web].at, it.gain));
        self.choose_points(cx, members.clone().map(|(at, _)| at), group);
        self.nodes.clear();
        let registers = group.base.term.root.base_registers(cx.model.target);
        for index in 0..self.points.len() {
            self.add_node(cx, &mut state.pressure, self.points[index].1, registers);
        }
        self.member_nodes.clear();
        for (at, gain) in members {
            let key = cx.flow.preorder(at);
            let node = self.points.partition_point(|&(other, _)| other < key).into();
            self.member_nodes.push(node);
            self.nodes[node].gain += gain;
        }
        // This is settled before solving, so a base that is materialized anew below a spill may be charged
        // a reload too many.
        for id in self.nodes.keys() {
            let leaves_on_stack = |parent: &Node| parent.is_on_stack && parent.gain <= 0.0;
            self.nodes[id].is_on_stack = (self.nodes[id].edge).is_some_and(|(parent, storage)| {
                storage == Storage::Stack || leaves_on_stack(&self.nodes[parent])
            });
        }
    }

    /// Lists the places of the `members`, their common dominators, and colder dominators of those.
    fn choose_points(
        &mut self,
        cx: &Context<'_>,
        members: impl Iterator<Item = Point>,
        group: &Group<'_>,
    ) {
        let (Context { model, flow, .. }, term) = (cx, &group.base.term);
        let (points, keyed) = (&mut self.points, |point| (flow.preorder(point), point));
        let sort = |points: &mut Vec<(u64, Point)>| {
            points.sort_unstable_by_key(|&(key, _)| key);
            points.dedup_by_key(|&mut (key, _)| key);
        };
        points.clear();
        points.extend(members.map(keyed));
        sort(points);
        // In preorder, the common dominators of neighbours are those of all pairs.
        for next in 1..points.len() {
            let (first, second) = (points[next - 1].1, points[next].1);
            points
                .extend(flow.common_dominator(first, second).filter(|&it| it != first).map(keyed));
        }
        // A colder place gains nothing if time is free, or if the back end would lift the base there itself.
        let is_lifted = model.backend.lifts_out_of_loops() && term.root.variable().is_none();
        if model.instruction_bytes > 0.0 && !is_lifted {
            let colder =
                |&point: &Point| flow.colder_dominator(point).filter(|&it| flow.has_root(term, it));
            for index in 0..points.len() {
                if index == 0 || points[index].1.block != points[index - 1].1.block {
                    let above = std::iter::successors(colder(&points[index].1), colder);
                    points.extend(above.take(limits::CLIMBS).map(keyed));
                }
            }
        }
        points.retain(|&(_, point)| flow.has_root(term, point));
        sort(points);
    }

    /// Adds a point that follows all others in preorder, for a base of so many `registers`.
    fn add_node(
        &mut self,
        cx: &Context<'_>,
        pressure: &mut RegisterPressure,
        at: Point,
        registers: u32,
    ) {
        let (nodes, flow) = (&mut self.nodes, cx.flow);
        let mut path = std::iter::successors(nodes.last_key(), |&id| Some(nodes[id].edge?.0));
        let parent = path.find(|&id| flow.dominates(nodes[id].at, at));
        let edge = parent.map(|id| {
            (id, pressure.storage(flow, Segment { from: nodes[id].at, to: at }, registers))
        });
        let obstacle =
            edge.filter(|&(_, storage)| storage != Storage::FreeRegister).map(|(parent, _)| {
                let reason = if pressure.crossed_call(flow) {
                    Reason::CallInTheWay
                } else {
                    Reason::NoRegister
                };
                nodes[parent].obstacle.get_or_insert(reason);
                reason
            });
        nodes.push(Node {
            at,
            edge,
            obstacle,
            is_on_stack: false,
            gain: 0.0,
            solution: Solution::default(),
        });
    }

    fn has_edge_with(&self, storage: Storage) -> bool {
        self.nodes.iter().any(|node| node.edge.is_some_and(|edge| edge.1 == storage))
    }

    /// Solves each subtree from the leaves up, and returns the greatest total gain. The base crosses no
    /// edge whose storage is dearer than `dearest`. The closures give costs at a point, as scores.
    fn solve(
        &mut self,
        materialization_cost: impl Fn(Point) -> f64,
        reload_cost: impl Fn(Point) -> f64,
        dearest: Storage,
    ) -> f64 {
        /// A relative difference that is only rounding. On a tie the base goes further down, or nowhere.
        const TIE: f64 = 1e-12;
        for node in &mut self.nodes {
            node.solution = Solution { with_base: node.gain, ..Solution::default() };
        }
        let mut total = 0.0;
        for id in self.nodes.keys().rev() {
            let node = &mut self.nodes[id];
            let Solution { mut with_base, mut without_base, .. } = node.solution;
            let if_materialized = with_base - materialization_cost(node.at);
            let materializes_here = if_materialized > without_base + TIE * if_materialized.abs();
            without_base = without_base.max(if_materialized);
            if node.needs_reload(dearest) {
                with_base -= reload_cost(node.at);
            }
            node.solution =
                Solution { with_base, without_base, materializes_here, placement: None };
            match node.edge {
                Some((parent, storage)) => {
                    let parent = &mut self.nodes[parent].solution;
                    parent.without_base += without_base;
                    parent.with_base +=
                        if storage <= dearest { with_base.max(without_base) } else { without_base };
                }
                None => total += without_base,
            }
        }
        total
    }

    /// Reads the placements of the last [`solve`](Self::solve) off the tree, from the top down.
    fn placements(&mut self, dearest: Storage) -> Vec<Placement> {
        let mut placements: Vec<Placement> = Vec::new();
        for id in self.nodes.keys() {
            let node @ &Node { at, edge, solution, .. } = &self.nodes[id];
            let mut available = None;
            if let Some((parent, storage)) = edge.filter(|&(_, storage)| storage <= dearest)
                && let Some(index) = self.nodes[parent].solution.placement
                && solution.with_base > solution.without_base
            {
                let placement = &mut placements[*available.insert(index)];
                if storage != Storage::Stack {
                    placement.segments.push(Segment { from: self.nodes[parent].at, to: at });
                }
                placement.is_callee_saved |= storage == Storage::CalleeSavedRegister;
                placement.reloads.extend(node.needs_reload(dearest).then_some(at));
            } else if solution.materializes_here {
                available = Some(placements.len());
                let (members, segments, reloads) = Default::default();
                placements.push(Placement {
                    at,
                    members,
                    segments,
                    is_callee_saved: false,
                    reloads,
                });
            }
            self.nodes[id].solution.placement = available;
        }
        for (member, &node) in self.member_nodes.iter().enumerate() {
            if let Some(index) = self.nodes[node].solution.placement {
                placements[index].members.push(member);
            }
        }
        placements
    }
}
