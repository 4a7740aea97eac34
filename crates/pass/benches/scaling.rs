//! Parses, hoists and prints each shape at two sizes. Near-equal throughputs mean near-linear time.

mod shapes;

use consthoist::ir::Module;
use consthoist::{Backend, Options, hoist};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, backend) in [("llc", Backend::Llc), ("simple", Backend::Simple)] {
        let options = Options { backend: Some(backend), ..Options::default() };
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        for blocks in [10_000, 100_000] {
            group.throughput(Throughput::Elements(blocks as u64));
            for (shape, text) in shapes::all(blocks) {
                group.bench_function(BenchmarkId::new(shape, blocks), |bencher| {
                    bencher.iter(|| {
                        let mut module = Module::parse(text.as_str()).expect("the shape is valid");
                        hoist(&mut module, &options).expect("the shape has a triple");
                        module.to_bytes()
                    });
                });
            }
        }
    }
    criterion.final_summary();
}
