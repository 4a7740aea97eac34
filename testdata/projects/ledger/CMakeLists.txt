# A ledger that rejects bad entries by throwing, and seals the good ones in a hash chain.
cmake_minimum_required(VERSION 3.16)
project(ledger C CXX)

set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)
add_library(seal STATIC seal.c)
add_executable(ledger entry.cpp ledger.cpp main.cpp)
target_link_libraries(ledger seal)
