#include "seal.h"

#define KEY 0x6c3f9a1d52e7b481u

/* Each kind of entry has a key of its own, so that none can pass for another. */
uint64_t seal(uint64_t previous, unsigned kind, uint64_t amount) {
    switch (kind) {
    case 0:
        return (previous ^ amount) * KEY;
    case 1:
        return (previous + amount) ^ ~KEY;
    case 2:
        return (previous - amount) * -KEY + (previous >> 29);
    default:
        return (previous >> 7 ^ amount) * (KEY + 2);
    }
}
