# Code that is execute-only, is built for slow flash, or is optimized for speed gets no load from a pool.
. "$(dirname "$0")/idioms.bash"
loads() { code_of short_switch,long_switch,long_function,configure,guarded "$1" | grep -c 'ldr.*\[pc' || true; }
without_new_loads() { idioms "$@"; no_larger loads "$(loads plain.elf)" "$(loads ours.elf)"; }
without_new_loads "$(gcc_for m3)" "-Os -mpure-code $SECTIONS"
without_new_loads "$(gcc_for m3)" "-Os -mslow-flash-data"
without_new_loads "$(gcc_for m3)" "-O2 $SECTIONS"
without_new_loads "$(clang_for m3)" "-Os -mexecute-only $SECTIONS"
without_new_loads "$(clang_for m3)" "-O2"
idioms "$(clang_for m3)" "-Os"
[ "$(loads ours.elf)" -gt "$(loads plain.elf)" ]
