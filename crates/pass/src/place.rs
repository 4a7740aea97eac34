//! Phase 3: chooses where to build one base.
//!
//! A base must dominate the uses that it serves, so the choice is a dynamic programme over the
//! dominator tree. Only the uses, their common dominators and the colder blocks above those can be
//! best, so the tree is cut down to them, and k uses take O(k log k) time.

use crate::model::{Crossing, Flow, Room};
use crate::{Point, Reason};

/// How many ever colder dominators of one point are tried.
const MOST_CLIMBS: usize = 12;

/// A use that the base could serve, and by how much that would be better.
#[derive(Clone, Copy)]
pub(crate) struct Client {
    pub(crate) at: Point,
    pub(crate) gain: f64,
}

/// One place to build the base.
pub(crate) struct Placement {
    pub(crate) at: Point,
    /// The indices of the clients that it serves.
    pub(crate) clients: Vec<usize>,
    /// The stretches over which it stays in a register.
    pub(crate) spans: Vec<(Point, Point)>,
    /// Whether the function has to save one more register for it.
    pub(crate) saves: bool,
    /// The points where it has to be fetched from the stack.
    pub(crate) reloads: Vec<Point>,
}

/// The dominator tree, cut down to the points that matter. Parents come before their children.
pub(crate) struct Tree {
    nodes: Vec<Node>,
    /// The node of each client.
    homes: Vec<usize>,
}

struct Node {
    at: Point,
    /// The parent, and what it takes to hold the base from there to here.
    edge: Option<(usize, Crossing)>,
    /// What is in the way on that stretch, if it is not free.
    obstacle: Option<Reason>,
    /// Whether clients here find the base on the stack, if it is held this far.
    reloads: bool,
    /// What the clients here gain.
    gain: f64,
}

impl Tree {
    /// The tree for a base that takes this many `registers`. Only with `climb` does it reach above
    /// the clients' common dominators.
    pub(crate) fn new(
        flow: &Flow<'_>,
        room: &mut Room<'_>,
        clients: &[Client],
        registers: u32,
        climb: bool,
    ) -> Tree {
        let points = points(flow, clients, climb);
        let mut nodes: Vec<Node> = Vec::with_capacity(points.len());
        let mut path: Vec<usize> = Vec::new();
        for &at in &points {
            while path.last().is_some_and(|&above| !flow.dominates(points[above], at)) {
                path.pop();
            }
            let edge =
                path.last().map(|&parent| (parent, room.crossing(points[parent], at, registers)));
            let obstacle = edge.filter(|&(_, crossing)| crossing != Crossing::Free).map(|_| {
                if room.crossed_call() { Reason::CallInTheWay } else { Reason::NoRegister }
            });
            path.push(nodes.len());
            nodes.push(Node { at, edge, obstacle, reloads: false, gain: 0.0 });
        }
        let home = |client: &Client| {
            points.partition_point(|&point| flow.order(point) < flow.order(client.at))
        };
        let homes: Vec<usize> = clients.iter().map(home).collect();
        homes.iter().zip(clients).for_each(|(&home, client)| nodes[home].gain += client.gain);
        // A base on the stack stays there until a client fetches it.
        let mut on_stack = vec![false; nodes.len()];
        for (index, node) in nodes.iter_mut().enumerate() {
            let arrives_on_stack = node
                .edge
                .is_some_and(|(parent, crossing)| crossing == Crossing::Full || on_stack[parent]);
            node.reloads = arrives_on_stack && node.gain > 0.0;
            on_stack[index] = arrives_on_stack && !node.reloads;
        }
        Tree { nodes, homes }
    }

    /// Whether any stretch is of this kind.
    pub(crate) fn has(&self, crossing: Crossing) -> bool {
        self.nodes.iter().any(|node| node.edge.is_some_and(|edge| edge.1 == crossing))
    }

    /// The placements with the greatest total gain, and that gain. `build` is what building the base
    /// at a point costs, `reload` what fetching it from the stack does, and no stretch worse than `worst` is used.
    pub(crate) fn solve(
        &self,
        build: impl Fn(Point) -> f64,
        reload: impl Fn(Point) -> f64,
        worst: Crossing,
    ) -> (Vec<Placement>, f64) {
        // The most that each subtree can gain if the base is in a register at its root, and if it is not.
        let mut held: Vec<f64> = self.nodes.iter().map(|node| node.gain).collect();
        let mut bare = vec![0.0; self.nodes.len()];
        let mut builds_here = vec![false; self.nodes.len()];
        let mut total = 0.0;
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let built = held[index] - build(node.at);
            builds_here[index] = built > bare[index] + TIE * built.abs();
            bare[index] = bare[index].max(built);
            if node.reloads && worst == Crossing::Full {
                held[index] -= reload(node.at);
            }
            match node.edge {
                Some((parent, crossing)) => {
                    bare[parent] += bare[index];
                    held[parent] +=
                        if crossing <= worst { held[index].max(bare[index]) } else { bare[index] };
                }
                None => total += bare[index],
            }
        }
        let mut placements: Vec<Placement> = Vec::new();
        let mut served_by: Vec<Option<usize>> = vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some((parent, crossing)) = node.edge
                && let Some(placement) = served_by[parent]
                && crossing <= worst
                && held[index] > bare[index]
            {
                served_by[index] = Some(placement);
                let placement = &mut placements[placement];
                if crossing != Crossing::Full {
                    placement.spans.push((self.nodes[parent].at, node.at));
                }
                placement.saves |= crossing == Crossing::Saves;
                placement
                    .reloads
                    .extend((node.reloads && worst == Crossing::Full).then_some(node.at));
            } else if builds_here[index] {
                served_by[index] = Some(placements.len());
                placements.push(Placement {
                    at: node.at,
                    clients: Vec::new(),
                    spans: Vec::new(),
                    saves: false,
                    reloads: Vec::new(),
                });
            }
        }
        for (client, &home) in self.homes.iter().enumerate() {
            if let Some(placement) = served_by[home] {
                placements[placement].clients.push(client);
            }
        }
        (placements, total)
    }

    /// For each client, what is in the way between it and its nearest relatives in the tree.
    pub(crate) fn obstacles(&self) -> impl Iterator<Item = Option<Reason>> {
        let mut obstacles = vec![None; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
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
fn points(flow: &Flow<'_>, clients: &[Client], climb: bool) -> Vec<Point> {
    let sort = |points: &mut Vec<Point>| {
        points.sort_unstable_by_key(|&point| flow.order(point));
        points.dedup();
    };
    let mut points: Vec<Point> = clients.iter().map(|client| client.at).collect();
    sort(&mut points);
    let forks: Vec<Point> =
        points.windows(2).filter_map(|pair| flow.common_dominator(pair[0], pair[1])).collect();
    points.extend(forks);
    if climb {
        let colder = |&point: &Point| flow.colder_dominator(point);
        let above: Vec<Point> = points
            .iter()
            .flat_map(|point| std::iter::successors(colder(point), colder).take(MOST_CLIMBS))
            .collect();
        points.extend(above);
    }
    sort(&mut points);
    points
}
