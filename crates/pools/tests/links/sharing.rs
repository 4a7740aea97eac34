//! Properties that hold for the result of `share` on any generated program.

use std::collections::BTreeSet;

use consthoist_objects::elf::Elf;
use consthoist_objects::{Content, LinkMap};
use consthoist_pools::{AddressMap, Packing, check};
use consthoist_test_linker::{Body, Item, Program, Tool, Trial, Unused, Word, assemble};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::machine::{Event, Meaning, assert_runs_the_same, run_each_function};
use crate::reading::{Function, Image, images};
use crate::{Case, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn each_function_makes_the_same_accesses_with_no_more_instructions(case in Case::any()) {
        assert_runs_the_same(&case.run());
    }
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn the_checker_accepts_what_share_makes(seed: u64) {
        for case in Case::all(seed) {
            prop_assert_eq!(case.run().check(), Ok(()), "{:?}", case);
        }
    }

    #[test]
    fn the_checker_accepts_an_image_that_is_unchanged(case in Case::any()) {
        let Trial { objects, plain, .. } = case.run();
        let map = AddressMap { before: &plain.placements, after: &plain.placements, edits: &[].into() };
        prop_assert_eq!(check(&objects, &plain.image, &plain.image, &map), Ok(()));
    }

    #[test]
    fn each_section_keeps_its_alignment(case in Case::any()) {
        let trial = case.run();
        let objects: Vec<_> = trial.objects.iter().map(|it| Elf::parse(it).unwrap()).collect();
        for placement in &trial.shared.placements {
            let Content::Input(id) = placement.content else { continue };
            let align = objects[id.object].sections[id.section].align();
            prop_assert_eq!(placement.address as usize % align, 0, "{:?}", placement);
        }
    }

    /// Compares counts, since a function without a pool may end in a call even in the plain image.
    #[test]
    fn a_return_address_stays_within_its_function(case in Case::any()) {
        let trial = case.run();
        let [plain, shared] = images(&trial).map(|image| image.functions());
        let within = |it: &Function| it.return_addresses.iter().filter(|at| it.extent.contains(at)).count();
        for (old, new) in plain.iter().zip(&shared) {
            prop_assert!(within(new) >= within(old), "{:?}", old.name);
        }
    }

    #[test]
    fn loose_packing_moves_code_by_whole_words(case in Case::any()) {
        let Trial { plain, shared, .. } = Case { packing: Packing::Loose, ..case }.run();
        for (old, new) in plain.placements.iter().zip(&shared.placements) {
            prop_assert_eq!(old.address % 4, new.address % 4);
        }
    }

    /// Models a build that links twice, and adds a table generated from the first image.
    #[test]
    fn an_object_of_data_alone_changes_no_code(case in Case::any(), position: Index) {
        let run = |objects| Trial::run(objects, Unused::Keep, &case.options()).unwrap();
        let mut objects = Program::from_seed(case.seed).objects;
        let first = run(objects.clone());

        let image = Elf::parse(&first.plain.image).unwrap();
        let functions = image.symbols.iter().filter(|it| it.is_function() && !it.is_local());
        let table = functions.map(|it| Word::address(str::from_utf8(it.name).unwrap())).collect();
        let position = position.index(objects.len() + 1);
        objects.insert(position, assemble(Tool::GCC, &[Item::new("generated", Body::Constants(table))]));
        let second = run(objects);

        let [first, second] = [first, second].map(|trial| {
            let functions = Image::new(&trial.shared.image).functions().into_iter();
            functions.map(|it| (it.name, it.extent, it.loads)).collect::<Vec<_>>()
        });
        prop_assert_eq!(first, second);
    }

    #[test]
    fn the_map_of_a_link_gives_its_placements(case in Case::any()) {
        let Trial { sharing, shared, .. } = case.run();
        let names: Vec<_> = (0..sharing.objects.len()).map(|it| format!("lib.a({it}.o)")).collect();
        let objects: Vec<_> = sharing.objects.iter().map(|it| Elf::parse(it).unwrap()).collect();
        let map = shared.map(&sharing.objects, &names).unwrap();
        let read = LinkMap(map.as_bytes()).placements(&Elf::parse(&shared.image).unwrap(), &objects, &names);
        prop_assert_eq!(read.unwrap(), shared.placements);
    }
}

#[test]
fn no_image_grows_and_most_shrink() {
    const PROGRAMS: u64 = 40;
    let mut smaller = [0; 4];
    for seed in 0..PROGRAMS {
        for (case, count) in Case::all(seed).into_iter().zip(&mut smaller) {
            let [plain, shared] = images(&case.run()).map(|it| it.code_size());
            assert!(shared <= plain, "{case:?}: from {plain} bytes to {shared}");
            *count += u64::from(shared < plain);
        }
    }
    assert!(smaller.iter().all(|&count| count > PROGRAMS * 3 / 4), "{smaller:?}");
}

/// Otherwise the properties above would say little.
#[test]
fn generated_programs_get_each_kind_of_edit_and_run_without_a_fault() {
    let mut sizes = BTreeSet::new();
    for seed in 0..20 {
        let trial = Case::all(seed)[1].run();
        sizes.extend(trial.sharing.edits.values().flatten().map(|it| (it.removed, it.added)));
        for event in run_each_function(&images(&trial)[1]).into_values().flat_map(|it| it.events) {
            let is_halt = |place: &Meaning| *place == Meaning::Code(("halt".to_owned(), 0));
            assert!(!matches!(&event, Event::Trap(_, at) if !is_halt(at)), "{seed}: {event:x?}");
        }
    }
    // A deletion, a widening, a narrowing, a replacement of each width, and a new word.
    for kind in [(2, 0), (2, 4), (4, 2), (2, 2), (4, 4), (0, 4)] {
        assert!(sizes.contains(&kind), "{kind:?}");
    }
}
