//! Placement: chooses where to materialize one base.
//!
//! A base must dominate the uses that it serves, so the choice is a dynamic programme over the
//! dominator tree. Only the uses, their common dominators and the colder blocks above those can be
//! best, so the tree is cut down to them, and k uses take O(k log k) time.

use consthoist_target::{Build, Cost};
use typed_index_collections::TiVec;

use super::group::Group;
use super::ids::NodeId;
use super::pressure::{Holding, RegisterPressure};
use super::{Context, Planner, Subject};
use crate::estimate::Estimate;
use crate::{Barrier, Decision, Point, Reason, limits};

/// One place to materialize the base.
pub(super) struct Placement {
    pub(super) at: Point,
    /// The positions in the group of the members that it serves.
    pub(super) members: Vec<usize>,
    /// The stretches over which it stays in a register.
    pub(super) spans: Vec<(Point, Point)>,
    /// Whether it takes one more callee-saved register.
    pub(super) is_callee_saved: bool,
    /// The points where it has to be fetched from the stack.
    pub(super) reloads: Vec<Point>,
}

impl Planner<'_> {
    /// The best of keeping the base in free registers, in a callee-saved one, and on the stack.
    pub(super) fn place(&mut self, group: &Group<'_>) -> Vec<Placement> {
        let (cx, tree, webs) = (self.cx, &mut self.tree, &self.baseline.webs);
        let members = group.members.iter().map(|it| (webs[it.web].at, it.gain));
        tree.grow(cx, &mut self.pressure, members, group);
        for (member, &home) in group.members.iter().zip(&tree.homes) {
            let Some(obstacle) = tree.nodes[home].obstacle else { continue };
            for &user in self.baseline.users_of(&webs[member.web]) {
                if let Decision::Left(reason @ Reason::NoGain) =
                    &mut self.plan.decisions[usize::from(user)]
                {
                    *reason = obstacle;
                }
            }
        }
        let mut best = (Vec::new(), f64::NEG_INFINITY);
        for worst in [Holding::Free, Holding::CalleeSaved, Holding::Spilled] {
            let is_option = worst == Holding::Free || tree.has(worst);
            let hidden = is_option.then(|| cx.hide(group, worst == Holding::Spilled));
            let Some((_, build)) = hidden.flatten() else { continue };
            let fee = if worst == Holding::Free { 0.0 } else { cx.weigh(cx.save(group)) };
            let gain = tree.solve(
                |at| cx.weigh(Estimate::of_build(build, cx.flow.frequency(at))),
                |at| cx.weigh(cx.reload(group, at)),
                worst,
            );
            if gain - fee > best.1 {
                best = (tree.placements(worst), gain - fee);
            }
        }
        best.0
    }
}

impl Context<'_> {
    /// How the base is hidden, with all that it takes to materialize it and perhaps to store it.
    pub(super) fn hide(&self, group: &Group<'_>, is_spilled: bool) -> Option<(Barrier, Build)> {
        let (barrier, build) =
            (self.subject.backend.hide(&group.base, is_spilled)?, group.base.build);
        let store =
            if is_spilled { self.subject.target.spill() * group.registers } else { Cost::FREE };
        Some((barrier, Build { cost: build.cost + store, ..build }))
    }

    pub(super) fn reload(&self, group: &Group<'_>, at: Point) -> Estimate {
        Estimate::of(self.subject.target.spill() * group.registers, self.flow.frequency(at))
    }

    /// Saving and restoring callee-saved registers for the base.
    pub(super) fn save(&self, group: &Group<'_>) -> Estimate {
        Estimate::of(self.subject.target.registers().save * group.registers, 1.0)
    }
}

/// The dominator tree, cut down to the points that matter to one group. Parents come before their children.
#[derive(Default)]
pub(super) struct Tree {
    nodes: TiVec<NodeId, Node>,
    /// The node of each member.
    homes: Vec<NodeId>,
    /// The point of each node, after its place in dominator order.
    points: Vec<(u64, Point)>,
}

struct Node {
    at: Point,
    /// The parent, and what it takes to hold the base from there to here.
    edge: Option<(NodeId, Holding)>,
    /// What is in the way on that stretch, or else on one to a child.
    obstacle: Option<Reason>,
    /// Whether the base arrives on the stack, if it is held this far. It stays there until a member fetches it.
    is_on_stack: bool,
    /// What the members here gain.
    gain: f64,
    solution: Solution,
}

/// What the dynamic programme knows of a subtree.
#[derive(Clone, Copy, Default)]
struct Solution {
    /// The most that it can gain if the base is in a register at its root, and if it is not.
    held: f64,
    bare: f64,
    builds_here: bool,
    /// The index of the placement that reaches it.
    placement: Option<usize>,
}

impl Node {
    fn reloads(&self, worst: Holding) -> bool {
        worst == Holding::Spilled && self.is_on_stack && self.gain > 0.0
    }
}

impl Tree {
    /// Makes it the tree for a group, given the place and gain of each member.
    fn grow(
        &mut self,
        cx @ Context { subject: Subject { graph, .. }, .. }: Context<'_>,
        pressure: &mut RegisterPressure<'_>,
        members: impl Iterator<Item = (Point, f64)> + Clone,
        group: &Group<'_>,
    ) {
        self.choose_points(cx, members.clone().map(|(at, _)| at), group);
        self.nodes.clear();
        for index in 0..self.points.len() {
            self.add_node(cx, pressure, self.points[index].1, group.registers);
        }
        self.homes.clear();
        for (at, gain) in members {
            let order = graph.order(at);
            let home = self.points.partition_point(|&(other, _)| other < order).into();
            self.homes.push(home);
            self.nodes[home].gain += gain;
        }
        for index in self.nodes.keys() {
            let stays = |parent: &Node| parent.is_on_stack && parent.gain <= 0.0;
            self.nodes[index].is_on_stack =
                (self.nodes[index].edge).is_some_and(|(parent, holding)| {
                    holding == Holding::Spilled || stays(&self.nodes[parent])
                });
        }
    }

    fn choose_points(
        &mut self,
        cx @ Context { subject: Subject { backend, graph, .. }, flow, .. }: Context<'_>,
        members: impl Iterator<Item = Point>,
        Group { base, .. }: &Group<'_>,
    ) {
        let (points, ordered) = (&mut self.points, |point| (graph.order(point), point));
        let sort = |points: &mut Vec<(u64, Point)>| {
            points.sort_unstable_by_key(|&(order, _)| order);
            points.dedup_by_key(|&mut (order, _)| order);
        };
        points.clear();
        points.extend(members.map(ordered));
        sort(points);
        for next in 1..points.len() {
            let (first, second) = (points[next - 1].1, points[next].1);
            let fork = flow.common_dominator(first, second).filter(|&fork| fork != first);
            points.extend(fork.map(ordered));
        }
        // A colder place gains nothing if time is free, or if the back end would move the base there.
        let variable = base.term.kind().variable();
        let exists = |&point: &Point| variable.is_none_or(|it| graph.dominates(it.since(), point));
        if cx.instruction_bytes > 0.0 && (variable.is_some() || !backend.lifts()) {
            let colder = |&point: &Point| flow.colder_dominator(point).filter(exists);
            for index in 0..points.len() {
                if index == 0 || points[index].1.block != points[index - 1].1.block {
                    let above = std::iter::successors(colder(&points[index].1), colder);
                    points.extend(above.take(limits::CLIMBS).map(ordered));
                }
            }
        }
        points.retain(|(_, point)| exists(point));
        sort(points);
    }

    /// Adds a point that follows all others in dominator order.
    fn add_node(
        &mut self,
        cx: Context<'_>,
        pressure: &mut RegisterPressure<'_>,
        at: Point,
        registers: u32,
    ) {
        let nodes = &mut self.nodes;
        let mut path = std::iter::successors(nodes.last_key(), |&id| Some(nodes[id].edge?.0));
        let parent = path.find(|&id| cx.subject.graph.dominates(nodes[id].at, at));
        let edge = parent.map(|id| (id, pressure.holding(nodes[id].at, at, registers)));
        let obstacle = edge.filter(|&(_, holding)| holding != Holding::Free).map(|(parent, _)| {
            let reason =
                if pressure.crossed_call() { Reason::CallInTheWay } else { Reason::NoRegister };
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

    /// Whether any stretch is of this kind.
    fn has(&self, holding: Holding) -> bool {
        self.nodes.iter().any(|node| node.edge.is_some_and(|edge| edge.1 == holding))
    }

    /// The greatest total gain. `build` is what building the base at a point costs, `reload` what
    /// fetching it from the stack does, and no stretch worse than `worst` is used.
    fn solve(
        &mut self,
        build: impl Fn(Point) -> f64,
        reload: impl Fn(Point) -> f64,
        worst: Holding,
    ) -> f64 {
        /// A relative difference that is only rounding. On a tie the base is built further down, or not at all.
        const TIE: f64 = 1e-12;
        for node in &mut self.nodes {
            node.solution = Solution { held: node.gain, ..Solution::default() };
        }
        let mut total = 0.0;
        for index in self.nodes.keys().rev() {
            let node = &mut self.nodes[index];
            let Solution { mut held, mut bare, .. } = node.solution;
            let built = held - build(node.at);
            let builds_here = built > bare + TIE * built.abs();
            bare = bare.max(built);
            if node.reloads(worst) {
                held -= reload(node.at);
            }
            node.solution = Solution { held, bare, builds_here, placement: None };
            match node.edge {
                Some((parent, holding)) => {
                    let parent = &mut self.nodes[parent].solution;
                    parent.bare += bare;
                    parent.held += if holding <= worst { held.max(bare) } else { bare };
                }
                None => total += bare,
            }
        }
        total
    }

    /// The placements that give the gain of the last [`solve`](Self::solve).
    fn placements(&mut self, worst: Holding) -> Vec<Placement> {
        let mut placements: Vec<Placement> = Vec::new();
        for index in self.nodes.keys() {
            let node @ &Node { at, edge, solution, .. } = &self.nodes[index];
            let mut served_by = None;
            if let Some((parent, holding)) = edge.filter(|&(_, holding)| holding <= worst)
                && let Some(number) = self.nodes[parent].solution.placement
                && solution.held > solution.bare
            {
                let placement = &mut placements[*served_by.insert(number)];
                if holding != Holding::Spilled {
                    placement.spans.push((self.nodes[parent].at, at));
                }
                placement.is_callee_saved |= holding == Holding::CalleeSaved;
                placement.reloads.extend(node.reloads(worst).then_some(at));
            } else if solution.builds_here {
                served_by = Some(placements.len());
                let (members, spans, reloads) = Default::default();
                placements.push(Placement { at, members, spans, is_callee_saved: false, reloads });
            }
            self.nodes[index].solution.placement = served_by;
        }
        for (member, &home) in self.homes.iter().enumerate() {
            if let Some(placement) = self.nodes[home].solution.placement {
                placements[placement].members.push(member);
            }
        }
        placements
    }
}
