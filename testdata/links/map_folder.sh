# With `-Map=FOLDER/`, GNU ld writes the map into that folder. It must describe the final image, and name only what the plain map names.
. "$(dirname "$0")/steps.bash"
mkdir plain ours
$gcc step?.o main.o -Wl,-Map=plain/ -o app.elf && mv app.elf plain
consthoist cc $gcc step?.o main.o -Wl,-Map=ours/ -o app.elf && mv app.elf ours
same "files" "$(ls plain | xargs)" "$(ls ours | xargs)"
same "functions that the map has elsewhere than the image" "$(misplaced plain)" "$(misplaced ours)"
names() { { sed -nE 's/^LOAD (.*\.o)$|^OUTPUT\(([^ ]*) .*/\1\2/p' $1/app.elf.map; awk 'NF == 2 && $1 ~ /^0x/ && $2 !~ /^0x/ { print $2 }' $1/app.elf.map; } | xargs; }
same "files and symbols in the map" "$(names plain)" "$(names ours)"
