# Under Cargo the regions are in a memory.x that the main script includes. A program that overflows them is rescued, with LTO and without.
project=$(cd "$(dirname "$0")/../projects/beacon" && pwd)
. "$(dirname "$0")/flipped.bash"
cp -R "$project"/{Cargo.toml,src} .
export RUSTC_BOOTSTRAP=1 RUSTFLAGS= CARGO_TARGET_DIR=target CARGO_PROFILE_RELEASE_OPT_LEVEL=z
image=target/thumbv7m-none-eabi/release/beacon

# build LINKER FLAG...
build() {
  rm -f $image; touch src/main.rs
  cargo rustc --quiet --release -Zbuild-std=core --target thumbv7m-none-eabi -- -L "$PWD/out" -Clink-arg=-Tlink.x -Clinker="$@"
}
# rescued LINKER FLAG...
rescued() {
  memory 64K; build "$@"; cp $image plain.elf
  memory $(($(flash plain.elf) - 4))
  if build "$@" 2> said; then exit 1; fi
  grep 'will not fit' said
  CONSTHOIST_LINKER=$1 build consthoist-ld "${@:2}" -Wlinker-messages 2> said
  grep 'would not have fitted' said
  same "output" "$(qemu-arm plain.elf)" "$(qemu-arm $image)"
  [ "$(flash $image)" -lt "$(flash plain.elf)" ]
}
rescued flip-link
rescued rust-lld -Clinker-plugin-lto -Clink-arg=--lto-newpm-passes=verify
