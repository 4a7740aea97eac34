# A double that `adr` and `ldrd` read stays with its function, while the words around it are shared.
. "$(dirname "$0")/idioms.bash"
idioms "$(gcc_for m3)" "-Os $SECTIONS"; shrinks; idiom 'adr|ldrd.*pc'
idioms "$(gcc_for m7)" "-Os -mfloat-abi=softfp -mfpu=fpv5-d16"; shrinks; idiom 'vldr\sd.*pc'
idioms "$(clang_for m7)" "-Os -mfloat-abi=softfp"; shrinks; idiom 'vldr\sd.*pc'
