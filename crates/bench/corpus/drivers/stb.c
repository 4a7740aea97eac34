// Encodes a picture as PNG and as JPEG, decodes both, and formats numbers.
#include "/usr/include/stb/stb_image.h"
#include "/usr/include/stb/stb_image_write.h"
#include "/usr/include/stb/stb_sprintf.h"
#include "driver.h"

enum { SIDE = 128, CHANNELS = 3, SIZE = SIDE * SIDE * CHANNELS };

static uint8_t file[4 * SIZE];
static int file_size;

static void append(void *context, void *bytes, int size) {
    memcpy(file + file_size, bytes, size);
    file_size += size;
}

static void decode(void) {
    int width, height, channels;
    uint8_t *pixels = stbi_load_from_memory(file, file_size, &width, &height, &channels, CHANNELS);
    REQUIRE(pixels && width == SIDE && height == SIDE);
    print_checksum(pixels, SIZE);
    file_size = 0;
}

int main(void) {
    // A gradient with some noise.
    uint8_t *pixels = prose(SIZE);
    for (int at = 0; at < SIZE; at++)
        pixels[at] = (pixels[at] & 7) + at / CHANNELS % SIDE + at / (SIDE * CHANNELS) * (at % CHANNELS) / 2;
    REQUIRE(stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0));
    decode();
    REQUIRE(stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 85));
    decode();
    for (int n = 1; n <= 2000; n++)
        file_size += stbsp_sprintf((char *)file + file_size, "%d %#x %.5f %g\n", n * n, n, 1e4 / n, n * 1e9);
    print_checksum(file, file_size);
}
