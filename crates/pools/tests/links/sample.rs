//! Tests on two objects from clang, which have what generated ones lack: debug information,
//! `.ARM.exidx` and strings.

use std::ops::Range;

use consthoist_objects::elf::Elf;
use consthoist_objects::{Content, Placement};
use consthoist_pools::{AddressMap, Error, Link, Obstacle, Options, Packing, check, share};
use consthoist_test_linker::{Trial, Unused};
use proptest::prelude::*;

use crate::reading::{Image, Value, images};
use crate::rejections::{accepts_image, meaningful_bytes};
use crate::{Case, seeded};

const OBJECTS: [&[u8]; 2] = [
    include_bytes!("../../../../testdata/pools/sample/left.o"),
    include_bytes!("../../../../testdata/pools/sample/right.o"),
];

/// A table holds the addresses of this program's functions, so without `no_ram_code` few would
/// share.
fn options() -> Options<'static> {
    Options { no_ram_code: true, ..Options::default() }
}

fn sample(options: &Options<'_>) -> Trial {
    Trial::run(OBJECTS.map(<[u8]>::to_vec).into(), Unused::Discard, options).unwrap()
}

#[test]
fn the_sample_shrinks_under_both_packings_and_loads_the_same_numbers_and_strings() {
    for packing in [Packing::Tight, Packing::Loose] {
        let trial = sample(&Options { packing, ..options() });
        assert_eq!(trial.check(), Ok(()));
        let [plain, shared] = images(&trial);
        assert!(shared.code_size() < plain.code_size());
        // A variable may now be reached from the address of its neighbour.
        let [before, after] = [plain, shared].map(|image| {
            let values = image.loaded_values().into_iter().flat_map(|it| it.1);
            Vec::from_iter(values.filter(|it| !matches!(it, Some(Value::Address(..)))))
        });
        assert_eq!(before, after);
    }
}

#[test]
fn sections_that_are_named_or_excluded_are_left() {
    let named = Options { is_named: &|name| name.starts_with(b".text"), ..options() };
    let excluded = Options { is_excluded: &|_, _| true, ..options() };
    for (options, obstacle) in [(named, Obstacle::NamedSection), (excluded, Obstacle::Excluded)] {
        let Trial { sharing, remainder, .. } = sample(&options);
        assert_eq!(sharing.objects, OBJECTS);
        assert!(sharing.edits.is_empty());
        // A word without a twin counts as used once, whatever else keeps it there.
        assert_eq!(Vec::from_iter(remainder.in_pools.into_keys()), [Obstacle::UsedOnce, obstacle]);
    }
}

#[test]
fn files_and_placements_that_do_not_belong_together_are_errors() {
    /// The offset of `e_machine` in the ELF header.
    const MACHINE: usize = 18;
    let (plain, objects) = (sample(&options()).plain, OBJECTS.map(|it| Elf::parse(it).unwrap()));
    let image = Elf::parse(&plain.image).unwrap();
    let link = Link { objects: &objects, image: &image, placements: &plain.placements };
    assert!(matches!(
        share(&Link { objects: &objects[..1], ..link }, &options()),
        Err(Error::WrongPlacement)
    ));

    let mut foreign = plain.image.clone();
    foreign[MACHINE] += 1;
    let image = &Elf::parse(&foreign).unwrap();
    assert!(matches!(share(&Link { image, ..link }, &options()), Err(Error::NotForArm)));
}

#[test]
fn the_checker_rejects_the_two_images_the_other_way_round() {
    let trial = sample(&options());
    let AddressMap { before, after, edits } = trial.address_map();
    let map = AddressMap { before: after, after: before, edits };
    assert!(check(&OBJECTS, &trial.shared.image, &trial.plain.image, &map).is_err());
}

/// Covers instructions, pools, strings, pointers and `.ARM.exidx`.
#[test]
fn the_checker_rejects_each_changed_bit() {
    let trial = sample(&options());
    assert!(trial.shared.placements.iter().any(|it| it.content == Content::UnwindIndex));
    let bits = meaningful_bytes(&trial)
        .into_iter()
        .flat_map(|address| (0..8).map(move |bit| (address, bit)));
    let is_missed = |&(address, bit): &_| {
        misses_bit(&trial, address, bit) && !unwinds_the_same(&trial, address, bit)
    };
    let missed: Vec<_> = bits.filter(is_missed).collect();
    assert!(missed.is_empty(), "{missed:x?}");
}

/// Whether the checker wrongly accepts the shared image with one `bit` at `address` flipped.
/// Accepting is right if the flip only makes a load read an equal word.
fn misses_bit(trial: &Trial, address: usize, bit: u8) -> bool {
    let (image, mut changed) = (Image::new(&trial.shared.image), trial.shared.image.clone());
    changed[image.offset_of(address).unwrap()] ^= 1 << bit;
    let is_harmless = || {
        let (old, new) = (&image, &Image::new(&changed));
        let [before, after] =
            [old, new].map(|it| it.functions().into_iter().flat_map(|it| it.loads));
        let is_aimed_elsewhere = !before.eq(after);
        // Bit 7 is a wide load's U (add) bit, which makes no difference to an offset of 0.
        let flips_sign = bit == 7
            && old
                .functions()
                .iter()
                .flat_map(|it| &it.loads)
                .any(|it| it.instruction == (address..address + 4));
        (is_aimed_elsewhere || flips_sign) && old.loaded_values() == new.loaded_values()
    };
    accepts_image(trial, &changed) && !is_harmless()
}

/// Whether flipping `bit` at `address` only moves the start of an `.ARM.exidx` entry across bytes
/// that are not code, which is harmless.
fn unwinds_the_same(trial: &Trial, address: usize, bit: u8) -> bool {
    let (image, entry) = (Image::new(&trial.shared.image), address & !3);
    let is_entry =
        |it: &Placement| it.content == Content::UnwindIndex && it.address as usize == entry;
    let start =
        |distance: u32| (entry as u32).wrapping_add_signed((distance << 1) as i32 >> 1) as usize;
    let distance = image.word(entry).unwrap();
    let (old, new) =
        (start(distance), start(distance ^ 1 << (8 * (address % 4) + usize::from(bit))));
    let is_passed = |code: Range<usize>| code.start < old.max(new) && old.min(new) < code.end;
    trial.shared.placements.iter().any(is_entry)
        && old != new
        && !image.functions().into_iter().flat_map(|it| it.instructions).any(is_passed)
}

/// Generates file offsets and the bytes to write there. 0 and 0xff are favoured, since they find
/// more bugs.
fn changes() -> impl Strategy<Value = Vec<(usize, u8)>> {
    prop::collection::vec((any::<usize>(), prop_oneof![any::<u8>(), Just(0), Just(0xff)]), 1..6)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn damage_to_the_sample_gives_errors_and_no_panic(damage in prop::collection::vec((any::<usize>(), changes()), 8)) {
        let trial = sample(&options());
        damage.iter().for_each(|(file, changes)| trial.damage(*file, changes, &options()));
    }

    #[test]
    fn damage_to_a_generated_program_gives_errors_and_no_panic(case in Case::any(), file: usize, changes in changes()) {
        case.run().damage(file, &changes, &case.options());
    }
}
