//! Any bytes give a short error, or a module that prints as it was read and survives the pass.

#![no_main]

use consthoist::ir::Module;
use consthoist_fuzz::assert_sound;

libfuzzer_sys::fuzz_target!(|text: &[u8]| match Module::parse(text) {
    Ok(module) => {
        assert_eq!(module.to_bytes(), text);
        assert_sound(module, text.len());
    }
    Err(error) => {
        assert!(error.to_string().len() < 1000, "{error}");
        assert!(error.position().is_none_or(|at| at.snippet.get(at.highlight.clone()).is_some()));
    }
});
