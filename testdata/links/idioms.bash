# Sourced by the cases that build testdata/pools/idioms.c in some way: pooled.bash, and then `compare` and `idioms`.
testdata=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
. "$testdata/links/pooled.bash"

gcc_for() { echo "arm-none-eabi-gcc -mthumb -mcpu=cortex-$1"; }
clang_for() { echo "clang-22 --target=arm-none-eabi -mcpu=cortex-$1 -mfloat-abi=soft -isystem /usr/include/newlib -fshort-enums --ld-path=ld.lld-22"; }
SECTIONS="-ffunction-sections -fdata-sections"
cp "$testdata/pools/layout.ld" "$testdata/programs/runtime/runtime.h" .

# A runtime without printf, whose debug information would take long to compare.
cat > runtime.c <<'X'
#include "runtime.h"
enum { EXIT = 1, WRITE = 4, MMAP = 192, READ_WRITE = 3, FIXED_ANONYMOUS = 0x32 };
__attribute__((naked, noinline)) void linux_call(long first, long second, long third, long fourth, long number) {
  __asm__("push {r5, r7, lr}\n ldr r7, [sp, #12]\n movs r5, #0\n svc 0\n pop {r5, r7, pc}");
}
void report(u64 value) { linux_call(1, (long)&value, sizeof value, 0, WRITE); }
u64 opaque(u64 value) { return value; }
void _start(void) { linux_call(DEVICE, DEVICE_BYTES, READ_WRITE, FIXED_ANONYMOUS, MMAP); run(); linux_call(0, 0, 0, 0, EXIT); }
X

# compare COMMAND...: links plain.elf and ours.elf. They must print the same and debug alike, with no second attempt.
compare() {
  echo "== $*"
  local cpu folders
  cpu=$(grep -o -m1 -- '-mcpu=[^ ]*' <<< "$*")
  folders=$(for it in -print-file-name=libc.a -print-libgcc-file-name; do echo -L"$(dirname "$(arm-none-eabi-gcc -mthumb "$cpu" $it)")"; done)
  set -- "$@" -w -nostdlib -T layout.ld -Wl,--gc-sections,-z,noexecstack,-z,norelro $folders -lc -lgcc
  "$@" -o plain.elf
  rm -f log
  CONSTHOIST_LOG=log consthoist cc "$@" -o ours.elf
  qemu-arm plain.elf > plain.txt
  qemu-arm ours.elf > ours.txt
  cmp plain.txt ours.txt
  if grep '"retried"' log; then return 1; fi
  consthoist-bench images plain.elf ours.elf
}

shrinks() { echo "flash: plain $(flash plain.elf), ours $(flash ours.elf)"; [ "$(flash ours.elf)" -lt "$(flash plain.elf)" ] || { cat log; return 1; }; }

# idioms COMPILER FLAGS [LINK_FLAGS]: builds the program and compares.
idioms() {
  $1 -g $2 -w -c "$testdata/pools/idioms.c" runtime.c
  compare $1 idioms.o runtime.o ${3-}
}

# code_of FUNCTION IMAGE: its instructions and data, without addresses.
code_of() { llvm-objdump-22 -d --no-show-raw-insn --no-leading-addr --disassemble-symbols="$1" "$2" | sed -n '/>:$/,$p'; }

# idiom PATTERN: the plain image has what the case is about.
idiom() { llvm-objdump-22 -d --mattr=+fp-armv8 plain.elf | grep -E -- "$1" > /dev/null || { echo "no instruction matches $1"; return 1; }; }
