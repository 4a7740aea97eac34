// Three of the stb libraries, without what a microcontroller lacks.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_SIMD
#define STBI_NO_THREAD_LOCALS
#include "/usr/include/stb/stb_image.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include "/usr/include/stb/stb_image_write.h"

#define STB_SPRINTF_IMPLEMENTATION
#include "/usr/include/stb/stb_sprintf.h"
