#pragma once
#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
uint64_t seal(uint64_t previous, unsigned kind, uint64_t amount);
