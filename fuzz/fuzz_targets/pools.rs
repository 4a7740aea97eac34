//! Any bytes, as an object or as an image of the sample link, give an error or a result.

#![no_main]

use consthoist_pools::{Options, Packing, check, is_cortex_m, remove_aliases, share};

const LEFT: &[u8] = include_bytes!("../../testdata/pools/sample/left.o");
const RIGHT: &[u8] = include_bytes!("../../testdata/pools/sample/right.o");
const PLAIN: &[u8] = include_bytes!("../../testdata/pools/sample/plain.elf");

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let packing = if file.len().is_multiple_of(4) { Packing::Tight } else { Packing::Loose };
    let options = Options { packing, ..Options::default() };
    for (objects, image) in [([file, RIGHT], PLAIN), ([LEFT, file], PLAIN), ([LEFT, RIGHT], file)] {
        if let Ok(Some(new)) = share(&objects, image, &options) {
            assert!(new.iter().zip(objects).all(|(new, old)| new.len() >= old.len()));
        }
    }
    _ = (check(PLAIN, file), check(file, PLAIN), check(file, file), is_cortex_m(file));
    _ = remove_aliases(&mut file.to_vec());
});
