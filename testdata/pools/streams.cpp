// Takes a large part of the C++ library into the image.
#include <sstream>

#include "../programs/runtime/runtime.h"

void run(void) {
    std::ostringstream text;
    text << opaque(42) << ' ' << 1.5;
    for (char letter : text.str()) report(letter);
}
