//! Nothing recurses over blocks.

#[path = "../benches/shapes/mod.rs"]
mod shapes;

use std::thread;

use consthoist::ir::Module;
use consthoist::{Backend, Options, check, hoist};

const BLOCKS: usize = 4_000;
/// Too little for even a small frame for each block of a chain.
const STACK_BYTES: usize = 48 * BLOCKS;

fn hoist_on_a_small_stack(backend: Backend) {
    let hoist_all = move || {
        let mut bases = 0;
        for (name, before) in shapes::all(BLOCKS) {
            let mut module = Module::parse(before.as_str()).unwrap();
            let options = Options { backend: Some(backend), ..Options::default() };
            bases += hoist(&mut module, &options).unwrap().bases;
            assert_eq!(check(before, module.to_bytes()), Ok(()), "{name}");
        }
        bases
    };
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(hoist_all).unwrap();
    assert!(thread.join().unwrap() > 0);
}

#[test]
fn huge_functions_need_little_stack_for_llc() {
    hoist_on_a_small_stack(Backend::Llc);
}

#[test]
fn huge_functions_need_little_stack_for_a_simple_back_end() {
    hoist_on_a_small_stack(Backend::Simple);
}
