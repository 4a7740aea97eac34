//! Tests of `share` and `check` on whole links, made by the test linker. `just conformance pools`
//! covers real linkers.
//!
//! | Module | Tests |
//! |---|---|
//! | `bases`, `moves`, `rules` | Examples of each edit, and of where it must not be made |
//! | `sharing` | Properties of generated programs, which `machine` runs |
//! | `wrong_edits` | That the checker rejects each kind of edit done wrongly |
//! | `rejections` | That it rejects random corruptions |
//! | `sample` | Real objects, and damaged files |

mod bases;
mod machine;
mod moves;
mod ops;
mod reading;
mod rejections;
mod rules;
mod sample;
mod sharing;
mod wrong_edits;

use consthoist_pools::{Options, Packing};
use consthoist_test_linker::{Item, Program, Tool, Trial, Unused, assemble};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Links one object with these `items`, shares its pools, and asserts that the result is right.
fn example_with(options: &Options<'_>, tool: Tool, items: &[Item]) -> Trial {
    let trial = Trial::run(vec![assemble(tool, items)], Unused::Keep, options).unwrap();
    assert_eq!(trial.check(), Ok(()));
    machine::assert_runs_the_same(&trial);
    trial
}

fn example(tool: Tool, items: &[Item]) -> Trial {
    example_with(&Options::default(), tool, items)
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    // Shrinking a random seed gives no simpler program, so turn it off.
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}

/// A generated program, and how to share its pools.
#[derive(Clone, Copy, Debug)]
struct Case {
    seed: u64,
    packing: Packing,
    no_ram_code: bool,
}

impl Case {
    /// The program of this `seed` under each set of options.
    fn all(seed: u64) -> [Case; 4] {
        [
            (Packing::Tight, false),
            (Packing::Tight, true),
            (Packing::Loose, false),
            (Packing::Loose, true),
        ]
        .map(|(packing, no_ram_code)| Case { seed, packing, no_ram_code })
    }

    fn any() -> impl Strategy<Value = Case> {
        (any::<u64>(), 0..4_usize).prop_map(|(seed, options)| Case::all(seed)[options])
    }

    fn options(self) -> Options<'static> {
        let Case { seed, packing, no_ram_code } = self;
        let is_built_for_size: &(dyn Fn(usize) -> bool + Sync) =
            if seed % 2 == 0 { &|_| true } else { &|_| false };
        Options { packing, no_ram_code, is_built_for_size, ..Options::default() }
    }

    fn run(self) -> Trial {
        let Program { objects, unused } = Program::from_seed(self.seed);
        Trial::run(objects, unused, &self.options()).unwrap()
    }
}
