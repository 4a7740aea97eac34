# With `-Map=%.map`, GNU ld names the map after the output. That map must describe the final image.
. "$(dirname "$0")/steps.bash"
mkdir plain ours
$gcc step?.o main.o -Wl,-Map=%.map -o plain/app.elf && consthoist cc $gcc step?.o main.o -Wl,-Map=%.map -o ours/app.elf
same "files" "$(ls plain | xargs)" "$(ls ours | xargs)"
same "functions that the map has elsewhere than the image" "$(misplaced plain)" "$(misplaced ours)"
