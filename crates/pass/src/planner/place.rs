//! Placement: chooses where to materialize one base.
//!
//! A base must dominate the uses that it serves, so the choice is a dynamic programme over the
//! dominator tree. Only the uses, their common dominators and the colder blocks above those can be
//! best, so the tree is cut down to them, and k uses take O(k log k) time.

use consthoist_target::{Build, Cost};
use typed_index_collections::{TiVec, ti_vec};

use super::group::Group;
use super::ids::NodeId;
use super::pressure::{Holding, RegisterPressure};
use super::{Context, Flow, Planner};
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
    pub(super) fn place(&mut self, group: &Group) -> Vec<Placement> {
        let cx @ Context { backend, flow, .. } = self.cx;
        let members: Vec<_> =
            group.members.iter().map(|it| (self.baseline.webs[it.web].at, it.gain)).collect();
        let tree = Tree::new(cx, &mut self.pressure, &members, group);
        for (member, obstacle) in group.members.iter().zip(tree.obstacles()) {
            for &user in self.baseline.users_of(&self.baseline.webs[member.web]) {
                if let Decision::Left(reason @ Reason::NoGain) =
                    &mut self.plan.decisions[usize::from(user)]
                {
                    *reason = obstacle.unwrap_or(Reason::NoGain);
                }
            }
        }
        let solve = |worst| {
            let (_, build) = cx.hide(group, worst == Holding::Spilled)?;
            let (placements, gain) = tree.solve(
                |at| backend.weigh(Estimate::of_build(build, flow.frequency(at))),
                |at| backend.weigh(cx.reload(group, at)),
                worst,
            );
            let fee = if worst == Holding::Free { 0.0 } else { backend.weigh(cx.save(group)) };
            Some((placements, gain - fee))
        };
        let ways = [Holding::Free, Holding::CalleeSaved, Holding::Spilled].into_iter();
        let best =
            ways.filter(|&worst| worst == Holding::Free || tree.has(worst)).filter_map(solve);
        best.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default().0
    }
}

impl Context<'_> {
    /// How the base is hidden, with all that it takes to materialize it and perhaps to store it.
    pub(super) fn hide(&self, group: &Group, is_spilled: bool) -> Option<(Barrier, Build)> {
        let (barrier, build) = (self.backend.hide(group.base, is_spilled)?, group.base.build);
        let store = if is_spilled { self.target.spill() * group.registers } else { Cost::FREE };
        Some((barrier, Build { cost: build.cost + store, ..build }))
    }

    pub(super) fn reload(&self, group: &Group, at: Point) -> Estimate {
        Estimate::of(self.target.spill() * group.registers, self.flow.frequency(at))
    }

    /// Saving and restoring callee-saved registers for the base.
    pub(super) fn save(&self, group: &Group) -> Estimate {
        Estimate::of(self.target.registers().save * group.registers, 1.0)
    }
}

/// The dominator tree, cut down to the points that matter. Parents come before their children.
struct Tree {
    nodes: TiVec<NodeId, Node>,
    /// The node of each member.
    homes: Vec<NodeId>,
}

struct Node {
    at: Point,
    /// The parent, and what it takes to hold the base from there to here.
    edge: Option<(NodeId, Holding)>,
    /// What is in the way on that stretch, if it is not free.
    obstacle: Option<Reason>,
    /// Whether members here find the base on the stack, if it is held this far.
    reloads: bool,
    /// What the members here gain.
    gain: f64,
}

impl Tree {
    /// The tree for a group, given the place and gain of each member.
    fn new(
        Context { backend, flow, .. }: Context<'_>,
        pressure: &mut RegisterPressure<'_>,
        members: &[(Point, f64)],
        group: &Group,
    ) -> Tree {
        // A colder place gains nothing if time is free, or if the back end would move the base there.
        let climb = (!backend.lifts() || group.base.term.kind().variable().is_some())
            && backend.weigh(Estimate { bytes: 0.0, executed: 1.0 }) > 0.0;
        let mut points: TiVec<NodeId, Point> = points(flow, members, climb).into();
        points.retain(|&point| flow.has_root(group.base.term, point));
        let mut nodes: TiVec<NodeId, Node> = TiVec::with_capacity(points.len());
        let mut path: Vec<NodeId> = Vec::new();
        for &at in &points {
            while path.pop_if(|&mut above| !flow.dominates(points[above], at)).is_some() {}
            let edge = path
                .last()
                .map(|&parent| (parent, pressure.holding(points[parent], at, group.registers)));
            let obstacle = edge.filter(|&(_, holding)| holding != Holding::Free).map(|_| {
                if pressure.crossed_call() { Reason::CallInTheWay } else { Reason::NoRegister }
            });
            path.push(nodes.push_and_get_key(Node {
                at,
                edge,
                obstacle,
                reloads: false,
                gain: 0.0,
            }));
        }
        let home = |&(at, gain): &(Point, f64)| {
            let home = points.raw.partition_point(|&point| flow.order(point) < flow.order(at));
            nodes.raw[home].gain += gain;
            NodeId::from(home)
        };
        let homes = members.iter().map(home).collect();
        // A base on the stack stays there until a member fetches it.
        let mut on_stack: TiVec<NodeId, bool> = ti_vec![false; nodes.len()];
        for (index, node) in nodes.iter_mut_enumerated() {
            let arrives_on_stack = node
                .edge
                .is_some_and(|(parent, holding)| holding == Holding::Spilled || on_stack[parent]);
            node.reloads = arrives_on_stack && node.gain > 0.0;
            on_stack[index] = arrives_on_stack && !node.reloads;
        }
        Tree { nodes, homes }
    }

    /// Whether any stretch is of this kind.
    fn has(&self, holding: Holding) -> bool {
        self.nodes.iter().any(|node| node.edge.is_some_and(|edge| edge.1 == holding))
    }

    /// The placements with the greatest total gain, and that gain. `build` is what building the base
    /// at a point costs, `reload` what fetching it from the stack does, and no stretch worse than `worst` is used.
    fn solve(
        &self,
        build: impl Fn(Point) -> f64,
        reload: impl Fn(Point) -> f64,
        worst: Holding,
    ) -> (Vec<Placement>, f64) {
        // The most that each subtree can gain if the base is in a register at its root, and if it is not.
        let mut held: TiVec<NodeId, f64> = self.nodes.iter().map(|node| node.gain).collect();
        let mut bare: TiVec<NodeId, f64> = ti_vec![0.0; self.nodes.len()];
        let mut builds_here: TiVec<NodeId, bool> = ti_vec![false; self.nodes.len()];
        let mut total = 0.0;
        for (index, node) in self.nodes.iter_enumerated().rev() {
            let built = held[index] - build(node.at);
            builds_here[index] = built > bare[index] + TIE * built.abs();
            bare[index] = bare[index].max(built);
            if node.reloads && worst == Holding::Spilled {
                held[index] -= reload(node.at);
            }
            match node.edge {
                Some((parent, holding)) => {
                    bare[parent] += bare[index];
                    held[parent] +=
                        if holding <= worst { held[index].max(bare[index]) } else { bare[index] };
                }
                None => total += bare[index],
            }
        }
        let mut placements: Vec<Placement> = Vec::new();
        let mut served_by: TiVec<NodeId, Option<usize>> = ti_vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter_enumerated() {
            if let Some((parent, holding)) = node.edge
                && let Some(placement) = served_by[parent]
                && holding <= worst
                && held[index] > bare[index]
            {
                served_by[index] = Some(placement);
                let placement = &mut placements[placement];
                if holding != Holding::Spilled {
                    placement.spans.push((self.nodes[parent].at, node.at));
                }
                placement.is_callee_saved |= holding == Holding::CalleeSaved;
                placement
                    .reloads
                    .extend((node.reloads && worst == Holding::Spilled).then_some(node.at));
            } else if builds_here[index] {
                served_by[index] = Some(placements.len());
                placements.push(Placement {
                    at: node.at,
                    members: Vec::new(),
                    spans: Vec::new(),
                    is_callee_saved: false,
                    reloads: Vec::new(),
                });
            }
        }
        for (member, &home) in self.homes.iter().enumerate() {
            if let Some(placement) = served_by[home] {
                placements[placement].members.push(member);
            }
        }
        (placements, total)
    }

    /// For each member, what is in the way between it and its nearest relatives in the tree.
    fn obstacles(&self) -> impl Iterator<Item = Option<Reason>> {
        let mut obstacles: TiVec<NodeId, _> = ti_vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter_enumerated() {
            if let (Some((parent, _)), Some(obstacle)) = (node.edge, node.obstacle) {
                obstacles[index] = Some(obstacle);
                obstacles[parent].get_or_insert(obstacle);
            }
        }
        self.homes.iter().map(move |&home| obstacles[home])
    }
}

/// A relative difference that is only rounding. On a tie the base is built further down, or not at all.
const TIE: f64 = 1e-12;

/// The points of the tree, in dominator order.
fn points(flow: &Flow<'_>, members: &[(Point, f64)], climb: bool) -> Vec<Point> {
    let sort = |points: &mut Vec<Point>| {
        points.sort_by_key(|&point| flow.order(point));
        points.dedup();
    };
    let mut points: Vec<Point> = members.iter().map(|&(at, _)| at).collect();
    sort(&mut points);
    let forks: Vec<Point> =
        points.windows(2).filter_map(|pair| flow.common_dominator(pair[0], pair[1])).collect();
    points.extend(forks);
    if climb {
        let colder = |&point: &Point| flow.colder_dominator(point);
        let above: Vec<Point> = points
            .iter()
            .flat_map(|point| std::iter::successors(colder(point), colder).take(limits::CLIMBS))
            .collect();
        points.extend(above);
    }
    sort(&mut points);
    points
}
