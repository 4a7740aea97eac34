//! Dominators, loops, frequency and pressure, on known graphs and on random ones.

use consthoist_ir::analysis::{Cfg, DomTree, Live, Loops, frequencies, frequencies_of, pressure};
use consthoist_ir::{BlockId, FunctionId, Module};
use petgraph::algo::dominators::simple_fast;
use petgraph::algo::tarjan_scc;
use petgraph::graph::NodeIndex;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Edges = [(usize, usize)];

fn cfg(edges: &Edges) -> Cfg {
    let count = edges.iter().map(|&(from, to)| from.max(to) + 1).max().unwrap_or(1);
    Cfg::new(count, edges.iter().map(|&(from, to)| (BlockId::new(from), BlockId::new(to))))
}

fn blocks(cfg: &Cfg) -> impl Iterator<Item = BlockId> {
    (0..cfg.graph().node_count()).map(BlockId::new)
}

fn depths(edges: &Edges) -> Vec<u32> {
    let cfg = cfg(edges);
    let loops = Loops::new(&cfg);
    blocks(&cfg).map(|block| loops.depth(block)).collect()
}

fn estimates(edges: &Edges) -> Vec<f64> {
    let cfg = cfg(edges);
    frequencies(&cfg, &Loops::new(&cfg), |_| None)
}

fn frequencies_in(text: &str) -> Vec<f64> {
    let module = Module::parse(text).unwrap();
    let function = &module[FunctionId::new(0)];
    let cfg = Cfg::of(function);
    frequencies_of(&module, function, &cfg, &Loops::new(&cfg))
}

/// The register pressure in the first function of `text`, if each value takes `registers`
/// registers.
fn pressure_in(text: &str, registers: u32) -> Vec<Live> {
    let module = Module::parse(text).unwrap();
    let function = &module[FunctionId::new(0)];
    let cfg = Cfg::of(function);
    pressure(function, &cfg, &Loops::new(&cfg), |value| value, |_| registers)
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-3 * expected;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

const DIAMOND: &Edges = &[(0, 1), (0, 2), (1, 3), (2, 3)];
const NEST: &Edges = &[(0, 1), (1, 2), (2, 2), (2, 3), (3, 1), (3, 4)];
/// A loop of 1 and 2 that is entered at either.
const IRREDUCIBLE: &Edges = &[(0, 1), (0, 2), (1, 2), (2, 1), (2, 3)];

#[test]
fn loop_depths() {
    assert_eq!(depths(DIAMOND), [0, 0, 0, 0]);
    assert_eq!(depths(NEST), [0, 1, 2, 1, 0]);
    assert_eq!(depths(IRREDUCIBLE), [0, 1, 1, 0]);
    let two_latches = [(0, 1), (1, 2), (1, 3), (2, 1), (3, 1), (3, 4)];
    assert_eq!(depths(&two_latches), [0, 1, 1, 1, 0]);
    let unreachable_cycle = [(0, 1), (2, 3), (3, 2), (3, 1)];
    assert_eq!(depths(&unreachable_cycle), [0, 0, 0, 0]);
}

#[test]
fn loops_are_named_by_their_headers() {
    let loops = Loops::new(&cfg(NEST));
    let [outer, inner, latch, exit] = [1, 2, 3, 4].map(BlockId::new);
    assert_eq!(
        [inner, latch, exit].map(|block| loops.innermost(block)),
        [Some(inner), Some(outer), None]
    );
    assert_eq!([inner, outer].map(|block| loops.enclosing(block)), [Some(outer), None]);
}

#[test]
fn branches_split_evenly_and_loops_run_eight_times() {
    assert_near(&estimates(DIAMOND), &[1.0, 0.5, 0.5, 1.0]);
    assert_near(&estimates(NEST), &[1.0, 8.0, 64.0, 8.0, 1.0]);
    assert_near(&estimates(&[(0, 1), (2, 1)]), &[1.0, 1.0, 0.0]);
}

#[test]
fn an_irreducible_loop_is_hot_and_is_left_once() {
    for edges in [IRREDUCIBLE.to_vec(), IRREDUCIBLE.iter().rev().copied().collect()] {
        let frequency = estimates(&edges);
        assert!(
            frequency[1] > 2.0 && frequency[2] > 2.0 && (frequency[3] - 1.0).abs() < 0.1,
            "{frequency:?}"
        );
    }
}

#[test]
fn profile_weights_set_probabilities_and_trip_counts() {
    let text = r#"
        define void @f(i1 %c) {
        entry: br i1 %c, label %loop, label %out, !prof !0
        loop:  br i1 %c, label %loop, label %out, !prof !1
        out:   ret void
        }
        !0 = !{!"branch_weights", !"expected", i32 1, i32 3}
        !1 = !{!"branch_weights", i32 99, i32 1}"#;
    assert_near(&frequencies_in(text), &[1.0, 25.0, 1.0]);
    let too_few_weights = text.replace("i32 99, ", "");
    assert_near(&frequencies_in(&too_few_weights), &[1.0, 2.0, 1.0]);
}

#[test]
fn a_loop_that_is_left_early_is_short() {
    assert_near(&estimates(&[(0, 1), (1, 2), (1, 3), (2, 1)]), &[1.0, 4.0, 3.0, 1.0]);
}

#[test]
fn equality_is_unlikely_and_so_is_skipping_every_loop() {
    let frequency = frequencies_in(
        "define void @f(i1 %c, i32 %x) {
         entry: br i1 %c, label %out, label %test
         test:  %is_seven = icmp eq i32 %x, 7  br i1 %is_seven, label %seven, label %loop
         seven: br label %loop
         loop:  br i1 %c, label %loop, label %out
         out:   ret void
         }",
    );
    assert_near(&frequency, &[1.0, 0.8, 0.8 / 3.0, 6.4, 1.0]);
}

#[test]
fn handlers_and_paths_to_unreachable_are_cold() {
    let frequency = frequencies_in(
        "define void @f(i1 %c) personality ptr @f {
         entry: br i1 %c, label %fail, label %work
         fail:  br label %abort
         abort: unreachable
         work:  invoke void @f(i1 %c) to label %out unwind label %pad
         pad:   %e = landingpad i8 cleanup  br label %out
         out:   ret void
         }",
    );
    assert_eq!(
        frequency.iter().map(|&frequency| frequency < 0.01).collect::<Vec<_>>(),
        [false, true, true, false, true, false]
    );
}

#[test]
fn pressure_counts_what_a_loop_keeps_alive() {
    let text = "
        define i32 @f(i32 %kept, i32 %first, i32 %unused) {
        entry: br label %loop
        loop:  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
               %next = add i32 %i, %kept
               %more = icmp ne i32 %next, 0
               br i1 %more, label %loop, label %out
        out:   ret i32 %next
        }";
    let live: Vec<_> = pressure_in(text, 1).iter().map(|live| (live.before, live.across)).collect();
    assert_eq!(live, [(2, 2), (2, 2), (2, 1), (2, 2), (3, 2), (1, 0)]);
}

#[test]
fn pressure_leaves_out_what_a_loop_does_not_mention() {
    let text = "
        define i32 @f(i32 %idle, i1 %more) {
        entry: br label %loop
        loop:  br i1 %more, label %loop, label %out
        out:   ret i32 %idle
        }";
    let live = pressure_in(text, 10);
    assert_eq!(live.iter().map(|live| live.before).collect::<Vec<_>>(), [10, 10, 10]);
}

/// Graphs with self loops, repeated edges, irreducible loops and unreachable blocks.
fn graphs() -> impl Strategy<Value = Vec<(usize, usize)>> {
    (1..24usize).prop_flat_map(|count| {
        let forward = (0..count, 1..4usize).prop_map(|(from, by)| (from, from + by));
        vec(prop_oneof![forward, (0..count, 0..count)], 0..4 * count)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn dominators_agree_with_petgraph(edges in graphs()) {
        let cfg = cfg(&edges);
        let (tree, oracle) = (DomTree::new(&cfg), simple_fast(cfg.graph(), NodeIndex::new(0)));
        // From each block up to the entry.
        let chain = |block: BlockId| -> Vec<BlockId> {
            let nodes = oracle.dominators(NodeIndex::new(block.index())).into_iter().flatten();
            nodes.map(|node| BlockId::new(node.index())).collect()
        };
        let chains: Vec<_> = blocks(&cfg).map(chain).collect();
        for (a, above_a) in blocks(&cfg).zip(&chains) {
            prop_assert_eq!(tree.is_reachable(a), !above_a.is_empty());
            prop_assert_eq!(tree.parent(a), above_a.get(1).copied());
            for (b, above_b) in blocks(&cfg).zip(&chains) {
                prop_assert_eq!(tree.dominates(a, b), above_b.contains(&a));
                let common = above_a.iter().find(|block| above_b.contains(block));
                prop_assert_eq!(tree.common_dominator(a, b), common.copied());
            }
        }
    }

    #[test]
    fn outermost_loops_are_the_strongly_connected_components(edges in graphs()) {
        let cfg = cfg(&edges);
        let loops = Loops::new(&cfg);
        for component in tarjan_scc(cfg.graph()) {
            let is_cycle = component.len() > 1 || cfg.graph().contains_edge(component[0], component[0]);
            let members: Vec<_> = component.iter().map(|node| BlockId::new(node.index())).collect();
            let outermost = |&block: &BlockId| {
                std::iter::successors(loops.innermost(block), |&header| loops.enclosing(header)).last()
            };
            let header = outermost(&members[0]);
            prop_assert_eq!(header.is_some(), is_cycle && cfg.is_reachable(members[0]));
            prop_assert!(header.is_none_or(|header| members.contains(&header)));
            prop_assert!(members.iter().all(|member| outermost(member) == header));
        }
    }

    #[test]
    fn exactly_the_reachable_blocks_have_a_frequency(edges in graphs()) {
        let cfg = cfg(&edges);
        for (block, frequency) in blocks(&cfg).zip(estimates(&edges)) {
            prop_assert!(frequency.is_finite() && frequency >= 0.0);
            prop_assert_eq!(frequency > 0.0, cfg.is_reachable(block));
        }
    }

    #[test]
    fn without_loops_what_enters_leaves(mut edges in graphs()) {
        edges.retain(|(from, to)| from < to);
        let is_exit = |block: &usize| edges.iter().all(|(from, _)| from != block);
        let frequency = estimates(&edges);
        assert_near(&[(0..frequency.len()).filter(is_exit).map(|exit| frequency[exit]).sum()], &[1.0]);
    }
}
