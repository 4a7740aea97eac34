# A function that is only called, compared, or listed for the processor or the runtime still shares. The two options do as they say.
. "$(dirname "$0")/forms.bash"
sed -i 's/\*(\.rodata\*)/& KEEP(*(.isr_vector .init_array*))/' link.ld
# The bytes that the six steps take.
steps() { local sum=0 size; for size in $(llvm-nm-22 -S "$1" | awk '/ step.$/ { print $2 }'); do sum=$((sum + 0x$size)); done; echo $sum; }
with_more() { echo "#define EACH(f) f(step1) f(step2) f(step3) f(step4) f(step5) f(step6)
  #define DECLARE(f) void f(void);
  #define LIST(f) f,
  EACH(DECLARE) void (*volatile hook)(void); $1" > more.c; $CC -DMORE -c pooled.c more.c "${@:2}"; }
shares() { with_more "$@"; shrinks pooled.o more.o; no_larger "steps, less 48 bytes" $(($(steps plain.elf) - 48)) "$(steps ours.elf)"; }
stays() { with_more "$@"; link -T link.ld pooled.o more.o "$LIBGCC"; same "steps" "$(steps plain.elf)" "$(steps ours.elf)"; }
with_option() { OPTIONS=$1; "${@:2}"; }

idle='unsigned more(unsigned x) { return x; }'
compared=$'\n#define IS(f) if (hook == f) x = x * x + 1;\n unsigned more(unsigned x) { EACH(IS) return x; }'
table="void (*const table[])(void) = {EACH(LIST)}; $idle"
form "$TOOLCHAINS" shares "$idle" -mlong-calls
form "$TOOLCHAINS" shares "$compared"
once shares "__attribute__((section(\".isr_vector\"))) $table"
once shares "__attribute__((section(\".init_array\"))) $table"
once with_option --quiet stays "$table"
once with_option --no-ram-code shares "$table"
once with_option --no-shared-pools stays "$idle"
