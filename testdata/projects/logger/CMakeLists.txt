# The logger for a Cortex-M3, by GCC unless CMAKE_C_COMPILER names a clang.
cmake_minimum_required(VERSION 3.16)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc CACHE STRING "The compiler")
set(CMAKE_C_COMPILER_TARGET thumb-none-eabi)
set(CMAKE_C_FLAGS "-mcpu=cortex-m3 -mthumb -Os -ffreestanding -ffunction-sections")
string(APPEND CMAKE_EXE_LINKER_FLAGS " -nostdlib -Wl,--gc-sections")
project(logger C)

add_library(drivers STATIC adc.c flash.c power.c serial.c)
add_executable(logger.elf board.c main.c record.c)
target_link_libraries(logger.elf drivers)
