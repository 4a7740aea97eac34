//! Mutation tests: the checker must reject a correct image or map after one corruption.

use std::collections::BTreeSet;

use consthoist_objects::{Content, Placement};
use consthoist_pools::{AddressMap, Edit, check};
use consthoist_test_linker::{Body, ENTRY, Item, Op, Tool, Trial, Unused, Word, assemble};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::machine::run_each_function;
use crate::reading::{Image, Value, images};
use crate::{Case, seeded};

pub(crate) fn accepts_image(trial: &Trial, shared: &[u8]) -> bool {
    check(&trial.objects, &trial.plain.image, shared, &trial.address_map()).is_ok()
}

fn accepts_map(trial: &Trial, map: &AddressMap<'_>) -> bool {
    check(&trial.objects, &trial.plain.image, &trial.shared.image, map).is_ok()
}

/// A copy of the image's bytes, with each of the `words` written at its address.
fn with_words(image: &Image<'_>, words: &[(usize, u32)]) -> Vec<u8> {
    let mut bytes = image.file.bytes.to_vec();
    for &(address, word) in words {
        bytes[image.offset_of(address).unwrap()..][..4].copy_from_slice(&word.to_le_bytes());
    }
    bytes
}

/// The addresses of the words that each load reads, and then of the words in tables and variables.
fn words(image: &Image<'_>) -> Vec<usize> {
    let functions = image.functions();
    let literals = functions.iter().flat_map(|it| &it.loads).map(|it| &it.literal);
    let data =
        image.symbols.iter().filter(|(name, _)| functions.iter().all(|it| it.name != **name));
    let words = literals.chain(data.map(|it| it.1)).flat_map(|it| it.clone().step_by(4));
    words.filter(|&it| image.word(it).is_some()).collect()
}

/// The address of every byte of code, data and literals in the shared image. Padding and words that
/// nothing reads are omitted.
pub(crate) fn meaningful_bytes(trial: &Trial) -> Vec<usize> {
    let image = Image::new(&trial.shared.image);
    let is_unedited = |it: &&Placement| !matches!(it.content, Content::Input(id) if trial.sharing.edits.contains_key(&id));
    let unedited = trial.shared.placements.iter().filter(is_unedited);
    let kept = unedited.flat_map(|it| it.address as usize..(it.address + it.size) as usize);
    let kept = kept.chain(image.functions().into_iter().flat_map(|it| it.instructions).flatten());
    let all: BTreeSet<_> =
        kept.chain(words(&image).into_iter().flat_map(|it| it..it + 4)).collect();
    all.into_iter().filter(|&it| image.offset_of(it).is_some()).collect()
}

/// Whether the checker wrongly accepts the `changed` image in place of the shared one. Accepting is
/// right if only code has changed and it still runs the same, as when a constant is never used.
fn misses(trial: &Trial, changed: &[u8]) -> bool {
    let behaviour = |bytes| {
        let image = Image::new(bytes);
        let data = image.file.sections.iter().filter(|it| !it.holds_code()).map(|it| it.data);
        (
            Vec::from_iter(data),
            Vec::from_iter(run_each_function(&image).into_values().map(|it| it.events)),
        )
    };
    accepts_image(trial, changed) && behaviour(changed) != behaviour(&trial.shared.image)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_changed_bit(case in Case::any(), bits: [(Index, Index); 4]) {
        let trial = case.run();
        let image = Image::new(&trial.shared.image);
        // Long functions are mostly filler, so aim half of the flips at loads, literals and data.
        let all = meaningful_bytes(&trial);
        let loads = image.functions().into_iter().flat_map(|it| it.loads).flat_map(|it| it.instruction);
        let sensitive: Vec<_> = loads.chain(words(&image).into_iter().flat_map(|it| it..it + 4)).collect();
        for (address, bit) in bits {
            for address in [address.get(&all), address.get(&sensitive)] {
                let mut changed = trial.shared.image.clone();
                changed[image.offset_of(*address).unwrap()] ^= 1 << bit.index(8);
                prop_assert!(!misses(&trial, &changed), "{address:#x}");
            }
        }
    }

    #[test]
    fn a_stale_address(case in Case::any(), choice: Index) {
        let trial = case.run();
        let [plain, shared] = images(&trial);
        let value = |image: &Image<'_>, at: usize| image.value(at).filter(|it| matches!(it, Value::Address(..)));
        let old_words: Vec<_> = words(&plain).into_iter().map(|at| (value(&plain, at), plain.word(at).unwrap())).collect();
        let stale_word = |at: usize| {
            let meaning = Some(value(&shared, at)?);
            let old = old_words.iter().find(|it| it.0 == meaning)?.1;
            (shared.word(at) != Some(old)).then_some((at, old))
        };
        let stale: Vec<_> = words(&shared).into_iter().filter_map(stale_word).collect();
        prop_assume!(!stale.is_empty());
        prop_assert!(!misses(&trial, &with_words(&shared, &[*choice.get(&stale)])));
    }

    #[test]
    fn a_swapped_pair_of_words(case in Case::any(), choices: [Index; 2]) {
        let trial = case.run();
        let image = Image::new(&trial.shared.image);
        let [first, second] = choices.map(|it| *it.get(&words(&image)));
        let [a, b] = [first, second].map(|it| image.word(it).unwrap());
        prop_assume!(a != b);
        prop_assert!(!misses(&trial, &with_words(&image, &[(first, b), (second, a)])));
    }

    #[test]
    fn a_placement_that_is_shifted(case in Case::any(), choice: Index, by in prop::sample::select(&[-4, -2, 2, 4])) {
        let shift = |all: &mut Vec<Placement>| {
            let placement = choice.get_mut(all);
            placement.address = placement.address.wrapping_add_signed(by);
        };
        prop_assert_eq!(accepted_sides(&case.run(), shift), [false; 3]);
    }

    /// Zeros cannot be told from fill, so only sections with a nonzero byte are tested.
    #[test]
    fn a_placement_that_is_left_out(case in Case::any(), choice: Index) {
        let trial = case.run();
        let image = Image::new(&trial.plain.image);
        let index = choice.index(trial.plain.placements.len());
        let Placement { address, size, .. } = trial.plain.placements[index];
        let offsets = (address..address + size).filter_map(|it| image.offset_of(it as usize));
        prop_assume!(offsets.into_iter().any(|it| image.file.bytes[it] != 0));
        prop_assert_eq!(accepted_sides(&trial, |all| _ = all.remove(index)), [false; 3], "{:x?}", trial.plain.placements[index]);
    }

    #[test]
    fn a_function_that_is_passed_off_as_the_linkers_own(case in Case::any(), choice: Index) {
        let trial = case.run();
        let image = Image::new(&trial.plain.image);
        let is_code = |it: &Placement| image.file.symbols.iter().any(|symbol| symbol.is_function() && symbol.start() as u64 == it.address);
        let code: Vec<_> = (0..trial.plain.placements.len()).filter(|&it| is_code(&trial.plain.placements[it])).collect();
        let index = *choice.get(&code);
        prop_assert_eq!(accepted_sides(&trial, |all| all[index].content = Content::Other), [false; 3]);
    }

    /// Two sections with the same bytes are interchangeable, so only sections that differ are
    /// tested.
    #[test]
    fn a_swapped_pair_of_placements(case in Case::any(), choices: [Index; 2]) {
        let trial = case.run();
        let image = Image::new(&trial.plain.image);
        let [first, second] = choices.map(|it| it.index(trial.plain.placements.len()));
        let bytes = |index: usize| {
            let Placement { address, size, .. } = trial.plain.placements[index];
            image.offset_of(address as usize).map(|it| &image.file.bytes[it..][..size as usize])
        };
        prop_assume!(bytes(first) != bytes(second));
        let swap = |all: &mut Vec<Placement>| (all[first].content, all[second].content) = (all[second].content, all[first].content);
        prop_assert_eq!(accepted_sides(&trial, swap), [false; 3]);
    }

    #[test]
    fn an_edited_section_that_is_passed_off_as_other_content(case in Case::any(), choice: Index) {
        let trial = case.run();
        let sections: Vec<_> = trial.sharing.edits.keys().map(|&it| Content::Input(it)).collect();
        prop_assume!(!sections.is_empty());
        let disguise = |all: &mut Vec<Placement>| {
            all.iter_mut().find(|it| it.content == *choice.get(&sections)).unwrap().content = Content::Other;
        };
        prop_assert_eq!(accepted_sides(&trial, disguise), [false; 3]);
    }

    #[test]
    fn an_edit_that_is_left_out_or_has_a_wrong_size(case in Case::any(), choices: [Index; 2]) {
        let trial = case.run();
        let sections: Vec<_> = trial.sharing.edits.iter().filter(|it| !it.1.is_empty()).collect();
        prop_assume!(!sections.is_empty());
        let &(&section, truth) = choices[0].get(&sections);
        let resizing: Vec<_> = (0..truth.len()).filter(|&it| truth[it].removed != truth[it].added).collect();
        prop_assume!(!resizing.is_empty());
        let index = *choices[1].get(&resizing);
        let edit = truth[index];
        let lies = [
            None,
            Some(Edit { removed: edit.removed + 2, ..edit }),
            Some(Edit { added: edit.added + 2, ..edit }),
            Some(Edit { offset: usize::MAX, ..edit }),
            Some(Edit { removed: u32::MAX as usize, added: u32::MAX as usize, ..edit }),
        ];
        for lie in lies {
            let mut edits = trial.sharing.edits.clone();
            edits.get_mut(&section).unwrap().splice(index..=index, lie);
            let map = AddressMap { edits: &edits, ..trial.address_map() };
            prop_assert!(!accepts_map(&trial, &map), "{:?}", edits[&section]);
        }
    }
}

/// If the checker accepted this swap, it would compare neither section with its own bytes.
#[test]
fn a_table_that_is_swapped_with_a_variable_without_bytes() {
    let object = assemble(
        Tool::GCC,
        &[
            Item::new(ENTRY, Body::Code(vec![Op::Return])),
            Item::new("table", Body::Constants(vec![Word::address(ENTRY)])),
            Item::new("variable", Body::Zeros(4)),
        ],
    );
    let trial = Trial::run(vec![object], Unused::Keep, &Default::default()).unwrap();
    assert_eq!(trial.check(), Ok(()));
    let swap = |all: &mut Vec<Placement>| {
        (all[1].content, all[2].content) = (all[2].content, all[1].content)
    };
    assert_eq!(accepted_sides(&trial, swap), [false; 3]);
}

/// Whether the checker accepts the map with `lie` applied to the plain placements, to the shared
/// ones, and to both.
fn accepted_sides(trial: &Trial, lie: impl Fn(&mut Vec<Placement>)) -> [bool; 3] {
    let (truth, mut before, mut after) =
        (trial.address_map(), trial.plain.placements.clone(), trial.shared.placements.clone());
    lie(&mut before);
    lie(&mut after);
    let (before, after) = (&before[..], &after[..]);
    [
        AddressMap { before, ..truth },
        AddressMap { after, ..truth },
        AddressMap { before, after, ..truth },
    ]
    .map(|it| accepts_map(trial, &it))
}
