# Outlined fragments and GCC's -fipa-ra pass addresses in registers that the procedure call standard leaves undefined.
. "$(dirname "$0")/idioms.bash"
idioms "$(clang_for m3)" "-Oz -g0 -moutline $SECTIONS"; shrinks; idiom 'bl.*OUTLINED'
idioms "$(gcc_for m3)" "-Os -g0 -fipa-ra $SECTIONS"; shrinks
idioms "$(gcc_for m0)" "-Os -g0 -fipa-ra"; shrinks
