# Each kind of jump table that GCC emits follows the edits between it and its targets.
. "$(dirname "$0")/idioms.bash"
idioms "$(gcc_for m0)" "-Os"; shrinks; idiom 'bl.*case_uqi'; idiom 'bl.*case_[us]hi'
idioms "$(gcc_for m0)" "-O2 $SECTIONS"; shrinks; idiom 'mov\spc, r'
idioms "$(gcc_for m0)" "-O2 -fpic"; shrinks
idioms "$(gcc_for m3)" "-Os"; shrinks; idiom tbb; idiom tbh
idioms "$(gcc_for m3)" "-O0 $SECTIONS"; shrinks; idiom 'ldr.w\spc, \['
idioms "$(gcc_for m3)" "-Os -fpic $SECTIONS"; shrinks
