// All that a test program needs from outside. With no other header, it compiles for any target.
#pragma once

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINTPTR_TYPE__ address;

#define NOINLINE __attribute__((noinline))

// Plain memory that stands for a device's registers.
#ifndef DEVICE
#define DEVICE 0x60020000
#endif
#define DEVICE_BYTES 0x10000

#ifdef __cplusplus
extern "C" {
#endif
// Prints a line of hexadecimal digits.
void report(u64 value);
// Returns its argument, which the optimizer then knows nothing about.
u64 opaque(u64 value);
// The program. The device is mapped before it starts.
void run(void);
#ifdef __cplusplus
}
#endif
