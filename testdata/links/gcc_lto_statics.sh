# Under GCC's LTO nearly every function ends up static, and those must share their pools too.
. "$(dirname "$0")/pooled.bash"
$GCC -flto -DLINKAGE=static -c pooled.c
$GCC -flto -T link.ld pooled.o -o plain.elf
consthoist cc $GCC -flto -T link.ld pooled.o -o ours.elf
smaller "static functions" plain.elf ours.elf
