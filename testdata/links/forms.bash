# Sourced by the cases that try several forms of one thing: pooled.bash, and a way to link with each toolchain.
. "$(dirname "${BASH_SOURCE[0]}")/pooled.bash"

LIBGCC=$(arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -print-libgcc-file-name)
# A compiler, a linker and a processor. Set the variable to try others.
: "${TOOLCHAINS:=gcc-gnu-m0 clang-lld-m4}"

# form TOOLCHAINS COMMAND...: runs the command with each toolchain, in a copy of the folder. There `$CC` compiles
# and links, and `$compiler` and `$linker` say what it is. A failure fails the case, once all forms have run.
form() {
  local toolchain compiler linker cpu folder
  for toolchain in $1; do
    IFS=- read -r compiler linker cpu <<< "$toolchain"
    case $compiler-$linker in
      gcc-gnu) CC="arm-none-eabi-gcc -fno-toplevel-reorder" ;;
      gcc-lld) CC="arm-none-eabi-gcc -fno-toplevel-reorder -fuse-ld=lld -B/usr/lib/llvm-22/bin" ;;
      clang-gnu) CC="clang-22 --target=arm-none-eabi -Qunused-arguments -mno-movt --ld-path=arm-none-eabi-ld" ;;
      clang-lld) CC="clang-22 --target=arm-none-eabi -Qunused-arguments -mno-movt --ld-path=ld.lld-22" ;;
      clang14-lld) CC="clang-14 --target=arm-none-eabi -Qunused-arguments -mno-movt -B/usr/lib/llvm-14/bin" ;;
    esac
    CC="$CC -mcpu=cortex-$cpu -mthumb -mfloat-abi=soft -Os -w -ffreestanding -ffunction-sections -fdata-sections -nostdlib -Wl,-z,noexecstack"
    folder=$(mktemp -d "$work/.form.XXXX") && cp -R ./* "$folder"
    # Within a condition, `set -e` would not hold.
    set +e; (set -e; cd "$folder"; "${@:2}") > "$folder/.log" 2>&1; local result=$?; set -e
    if [ $result != 0 ]; then echo "FAILED with $toolchain: ${*:2}"; cat "$folder/.log"; failed=1; fi
  done
}
# once COMMAND...: a form with the next of the toolchains, or with each if EVERY_TOOLCHAIN is set.
once() {
  local all=($TOOLCHAINS)
  if [ -n "${EVERY_TOOLCHAIN-}" ]; then form "$TOOLCHAINS" "$@"; else form "${all[turn++ % ${#all[@]}]}" "$@"; fi
}
turn=0 failed=0
trap 'result=$?; rm -rf "$work"; exit $((result | failed))' EXIT

# link ARGUMENT...: makes plain.elf and ours.elf, both as app.elf. Ours must bring the same messages.
link() {
  $CC "$@" -o app.elf > plain.txt 2> plain.err || { cat plain.err; echo "the plain link fails"; return 1; }
  mv app.elf plain.elf
  consthoist cc ${OPTIONS-} $CC "$@" -o app.elf > ours.txt 2> ours.err
  mv app.elf ours.elf
  diff plain.err ours.err
  lacks consthoist ours.elf ours.txt
}

# shrinks ARGUMENT...: links by link.ld, and ours is `smaller`.
shrinks() {
  link -T link.ld "$@" "$LIBGCC"
  smaller "$*" plain.elf ours.elf
}

# lacks WORD FILE...
lacks() {
  local found=0
  grep -aio ".\{0,60\}$1.\{0,60\}" "${@:2}" || found=$?
  [ $found = 1 ]
}
