# A script picks out the code of one module under ThinLTO, by the name that ld.lld gives its object.
. "$(dirname "$0")/forms.bash"
echo 'extern volatile unsigned state; __attribute__((noinline)) unsigned more(unsigned x) { return x * 0x9e3779b1u + state; }' > more.c
thin() { $CC -DMORE -flto=thin -c pooled.c more.c; sed -i 's/\*(\.text \.text\.\*)/*more.o(.text*) &/' link.ld; shrinks -flto=thin pooled.o more.o; }
form clang-lld-m0 thin
