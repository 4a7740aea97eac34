//! The checker accepts what `share` makes of any generated program, and no damage to a link causes a panic.

#![no_main]

use consthoist_pools::{Options, Packing};
use consthoist_test_linker::{Linked, Program, Trial, Unused};

/// Objects from clang, which also have debug information, an unwind index and strings.
const SAMPLE: [&[u8]; 2] = [
    include_bytes!("../../testdata/pools/sample/left.o"),
    include_bytes!("../../testdata/pools/sample/right.o"),
];
/// The most bytes that are damaged.
const CHANGES: usize = 8;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The options and the file to damage, an offset and a byte for each change, and then the program.
    let Some((&[choice, file], rest)) = bytes.split_first_chunk() else { return };
    let Some((changes, program)) = rest.split_first_chunk::<{ 3 * CHANGES }>() else { return };
    let packing = if choice & 1 == 0 { Packing::Tight } else { Packing::Loose };
    let (no_ram_code, is_built_for_size) = (choice & 2 != 0, &|object| object % 2 == 0);
    let options = Options { packing, no_ram_code, is_built_for_size, ..Options::default() };
    let Program { objects, unused } = match choice & 4 {
        0 => Program::from_bytes(program),
        _ => Program { objects: SAMPLE.map(<[u8]>::to_vec).into(), unused: Unused::Discard },
    };

    let trial = Trial::run(objects, unused, &options).expect("the program is valid");
    assert_eq!(trial.check(), Ok(()));
    assert!(end_of_code(&trial.shared) <= end_of_code(&trial.plain));

    let changes = changes.chunks(3).take(1 + usize::from(choice >> 3) % CHANGES);
    let changes: Vec<_> =
        changes.map(|it| (u16::from_le_bytes([it[0], it[1]]).into(), it[2])).collect();
    trial.damage(file.into(), &changes, &options);
});

/// Code comes first in an image.
fn end_of_code(linked: &Linked) -> Option<u64> {
    let code = linked.placements.chunk_by(|a, b| a.output == b.output).next()?;
    code.last().map(|it| it.address + it.size)
}
