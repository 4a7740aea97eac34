# List the recipes
default:
    @just --list

# Run the tests, which need only Rust
test:
    cargo test --workspace

# Test the fuzzer's generator, which is a workspace of its own and needs a C++ compiler
test-fuzz:
    cargo test --manifest-path fuzz/Cargo.toml --lib

# Check formatting, lints, documentation, and the types of the one Python file
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings
    cargo fmt --manifest-path fuzz/Cargo.toml --check
    cargo clippy --manifest-path fuzz/Cargo.toml --all-targets -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps
    mypy --strict --ignore-missing-imports --cache-dir target/mypy crates/cli/src/run/site_init.py

# Build with the oldest Rust that the crates allow, from conda-forge or else from rustup
check-oldest-rust:
    #!/usr/bin/env bash
    set -euo pipefail
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    export CARGO_TARGET_DIR=target/oldest
    if command -v micromamba; then
        micromamba create --quiet --yes --prefix "$PWD/target/rust" --channel conda-forge "rust=$version"
        PATH=$PWD/target/rust/bin:$PATH cargo check --locked --workspace
    elif rustup toolchain install --profile minimal "$version"; then
        rustup run "$version" cargo check --locked --workspace
    else
        echo "NOT CHECKED: this machine cannot get Rust $version" >&2
    fi

# Type-check all but the benchmarks for Windows and macOS, with their standard libraries from rustup or else from conda-forge
check-hosts:
    #!/usr/bin/env bash
    set -euo pipefail
    version=$(rustc --version | cut -d ' ' -f 2)
    for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        library=$(rustc --print sysroot)/lib/rustlib/$target
        if [ ! -d "$library" ] && ! rustup target add "$target"; then
            prefix=$PWD/target/rust-std-$target
            if ! micromamba create --quiet --yes --no-deps --prefix "$prefix" --channel conda-forge "rust-std-$target=$version"; then
                echo "NOT CHECKED: this machine cannot get the standard library for $target" >&2
                continue
            fi
            cp -R "$prefix/lib/rustlib/$target" "$library"
        fi
        cargo clippy --locked --workspace --exclude consthoist-bench --target "$target" -- -D warnings
    done

# Fuzz `parse`, `hoist` or `pools`. Needs cargo-fuzz, but no sanitizer, since no code is unsafe
fuzz target seconds="600":
    mkdir -p fuzz/corpus/{{target}}
    cargo fuzz run --sanitizer none {{target}} fuzz/corpus/{{target}} testdata -- \
        -max_total_time={{seconds}} -max_len=8192 -timeout=10

# Install what `conformance` and `bench` need, on Debian 12, as root
install-tools: install-rust-source
    apt-get update
    apt-get install -y --no-install-recommends \
        llvm-22 clang-22 lld-22 llvm-14 clang-14 lld-14 qemu-user qemu-system-arm csmith libcsmith-dev cmake make time mypy ninja-build meson scons ccache \
        libnewlib-dev libstb-dev libxxhash-dev libstdc++-12-dev \
        libstdc++-12-dev-riscv64-cross libstdc++-12-dev-arm64-cross libstdc++-12-dev-s390x-cross \
        libstdc++-12-dev-ppc64el-cross libc6-dev-armel-cross libgcc-12-dev-armel-cross \
        gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib
    command -v flip-link || cargo install flip-link --locked --debug

# Install the source of Rust's `core`, which `conformance` builds for Cortex-M, from rustup or else from conda-forge
install-rust-source:
    #!/usr/bin/env bash
    set -euo pipefail
    source=$(rustc --print sysroot)/lib/rustlib/src
    if [ ! -d "$source" ] && ! rustup component add rust-src; then
        version=$(rustc --version | cut -d ' ' -f 2)
        micromamba create --quiet --yes --no-deps --prefix "$PWD/target/rust-src" --channel conda-forge "rust-src=$version"
        cp -R target/rust-src/lib/rustlib/src "$source"
    fi

# Judge the output by LLVM and qemu: every check, or those named (see --help)
conformance *args:
    cargo build --workspace --bins
    cargo run --quiet --package consthoist-bench -- conformance {{args}}

# Measure size, executed instructions and speed against LLVM's pass (see --help)
bench *args:
    cargo build --release --package consthoist-cli --package consthoist-bench
    cargo run --quiet --release --package consthoist-bench -- compare {{args}}

# Check the Cranelift adapter, which is a workspace of its own and needs Rust 1.95
check-cranelift:
    cd crates/cranelift && cargo fmt --check
    cd crates/cranelift && cargo clippy --all-targets -- -D warnings
    cd crates/cranelift && RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --package consthoist-cranelift
    cd crates/cranelift && cargo test
    just bench-cranelift --only loops,xxhash

# Measure the Cranelift adapter against Cranelift alone, and run what both compile (see --help)
bench-cranelift *args:
    cd crates/cranelift && cargo build
    cargo run --quiet --package consthoist-bench -- cranelift {{args}}

# Time the pass on functions of 10,000 and 100,000 blocks: all, or those that match a pattern
scaling *args:
    cargo bench --package consthoist --bench scaling -- {{args}}

# Write those functions to a folder as .ll files
shapes folder:
    cargo run --quiet --package consthoist-bench -- shapes {{quote(folder)}}

# Compile the sample that gives the tests and the fuzzer of consthoist-pools debug and unwind information
[working-directory: 'testdata/pools/sample']
pool-sample:
    clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard -Oz -ffunction-sections -ffreestanding \
        -g -gdwarf-aranges -ffile-prefix-map=$PWD=. -c left.c right.c
