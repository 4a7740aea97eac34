# Each kind of jump table that LLVM emits follows the edits between it and its targets.
. "$(dirname "$0")/idioms.bash"
idioms "$(clang_for m0)" "-Os"; shrinks; idiom 'add\spc, r'
idioms "$(clang_for m0)" "-O2 -fpic $SECTIONS"; shrinks
idioms "$(clang_for m0)" "-O0"; shrinks; idiom 'mov\spc, r'
idioms "$(clang_for m23)" "-Os $SECTIONS"; shrinks
idioms "$(clang_for m3)" "-Os"; shrinks; idiom tbb; idiom tbh
idioms "$(clang_for m3)" "-Oz -fropi $SECTIONS"; shrinks
