//! The checker accepts what the pass makes of any generated function.

#![no_main]

use consthoist::ir::Module;
use consthoist_fuzz::{Program, assert_sound};

libfuzzer_sys::fuzz_target!(|input: (u8, Program)| {
    let (choice, Program(text)) = input;
    assert_sound(Module::parse(text).expect("the generator writes valid IR"), choice.into());
});
