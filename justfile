# List the recipes
default:
    @just --list

# Run the tests, which need only Rust
test:
    cargo test --workspace

# Check formatting, lints and documentation
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps
