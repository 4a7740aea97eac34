//! A small link, as it is and damaged. Real programs and linkers are for `just conformance pools`.

use consthoist_pools::{Error, Options, Packing, check, is_cortex_m, remove_aliases, share};
use object::{File, Object, ObjectSection, ObjectSymbol, SectionKind};
use proptest::prelude::*;
use proptest::sample::Index;

const OBJECTS: [&[u8]; 2] = [
    include_bytes!("../../../testdata/pools/sample/left.o"),
    include_bytes!("../../../testdata/pools/sample/right.o"),
];
const PLAIN: &[u8] = include_bytes!("../../../testdata/pools/sample/plain.elf");
const SHARED: &[u8] = include_bytes!("../../../testdata/pools/sample/shared.elf");

fn code_size(files: &[impl AsRef<[u8]>]) -> u64 {
    let size = |file: File<'_>| {
        file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.size()).sum::<u64>()
    };
    files.iter().map(|it| size(File::parse(it.as_ref()).unwrap())).sum()
}

#[test]
fn the_objects_shrink_to_the_size_of_the_shared_image() {
    let objects = share(&OBJECTS, PLAIN, &Options::default()).unwrap().unwrap();
    assert!(code_size(&objects) < code_size(&OBJECTS));
    // The image also has the padding before a function whose address is taken.
    assert!((0..=4).contains(&(code_size(&[SHARED]) - code_size(&objects))));
}

#[test]
fn loose_packing_keeps_each_size_in_whole_words() {
    let options = Options { packing: Packing::Loose, ..Options::default() };
    for object in share(&OBJECTS, PLAIN, &options).unwrap().unwrap() {
        let file = File::parse(&*object).unwrap();
        let mut code = file.sections().filter(|it| it.kind() == SectionKind::Text);
        assert!(code.all(|it| it.size() % 4 == 0 && it.align() == 4));
    }
}

#[test]
fn named_sections_are_left() {
    let options = Options { is_named: &|name| name.starts_with(b".text"), ..Options::default() };
    assert!(share(&OBJECTS, PLAIN, &options).unwrap().is_none());
}

#[test]
fn an_object_that_cannot_be_read_is_named() {
    let error = share(&[OBJECTS[0], &OBJECTS[1][..100]], PLAIN, &Options::default()).unwrap_err();
    assert!(matches!(error, Error::Object { index: 1, .. }), "{error}");
}

#[test]
fn only_a_linked_program_is_for_cortex_m() {
    assert_eq!([PLAIN, OBJECTS[0], b"text"].map(is_cortex_m), [true, false, false]);
}

#[test]
fn the_checker_accepts_the_result_and_not_the_reverse() {
    assert_eq!((check(PLAIN, SHARED), check(PLAIN, PLAIN)), (Ok(()), Ok(())));
    assert!(check(SHARED, PLAIN).is_err());
}

/// Instructions, pools, strings, pointers and unwind tables.
#[test]
fn the_checker_rejects_any_changed_bit() {
    let (file, mut accepted) = (File::parse(SHARED).unwrap(), Vec::new());
    let ends: Vec<_> = file
        .symbols()
        .filter(|it| it.size() > 0)
        .map(|it| (it.address() & !1) + it.size())
        .collect();
    for section in file.sections().filter(|it| it.address() > 0) {
        let Some((start, size)) = section.file_range() else { continue };
        // The last entry there names the end of the code, which may be anywhere in the last pool.
        let size = if section.name() == Ok(".ARM.exidx") { size - 8 } else { size };
        for (offset, bit) in (0..size).flat_map(|offset| (0..8).map(move |bit| (offset, bit))) {
            let (mut corrupted, address) = (SHARED.to_vec(), section.address() + offset);
            corrupted[(start + offset) as usize] ^= 1 << bit;
            let is_padding =
                address % 4 >= 2 && ends.contains(&(address & !1)) && !is_covered(&file, address);
            // A word that is as it was may be a number.
            let word = (start + offset) as usize & !3;
            let is_as_before =
                section.kind() != SectionKind::Text && corrupted[word..][..4] == PLAIN[word..][..4];
            let is_accepted = check(PLAIN, &corrupted).is_ok() && !is_padding && !is_as_before;
            accepted.extend(is_accepted.then_some((address, bit)));
        }
    }
    assert_eq!(accepted, [], "{accepted:x?}");
}

fn is_covered(file: &File<'_>, address: u64) -> bool {
    file.symbols().any(|it| (it.address() & !1..(it.address() & !1) + it.size()).contains(&address))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_gives_an_error_or_objects_that_can_be_read(file in 0..4_usize, damage in prop::collection::vec(any::<(Index, u8)>(), 1..6)) {
        let mut files = [OBJECTS[0], OBJECTS[1], PLAIN, SHARED].map(<[u8]>::to_vec);
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut files[file]) = *byte);
        let [left, right, plain, mut shared] = files;
        _ = (check(&plain, &shared), is_cortex_m(&plain), remove_aliases(&mut shared));
        let objects = [left, right];
        if let Ok(Some(new)) = share(&objects, &plain, &Options::default()) {
            for (old, new) in objects.iter().zip(&new) {
                prop_assert!(File::parse(&**new).is_ok() || File::parse(&**old).is_err());
            }
        }
    }
}
