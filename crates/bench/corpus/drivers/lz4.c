// Writes a frame with the fast and with the thorough compressor, and reads each back.
#include "driver.h"
#include "lz4frame.h"

enum { SIZE = 300000 };

int main(void) {
    uint8_t *text = prose(SIZE), *packed = malloc(2 * SIZE), *unpacked = malloc(SIZE);
    LZ4F_dctx *reader;
    REQUIRE(!LZ4F_isError(LZ4F_createDecompressionContext(&reader, LZ4F_VERSION)));
    for (int level = 0; level <= 4; level += 4) {
        LZ4F_preferences_t settings = {.compressionLevel = level};
        settings.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
        size_t packed_size = LZ4F_compressFrame(packed, 2 * SIZE, text, SIZE, &settings), room = SIZE;
        REQUIRE(!LZ4F_isError(packed_size));
        REQUIRE(LZ4F_decompress(reader, unpacked, &room, packed, &packed_size, NULL) == 0);
        REQUIRE(memcmp(text, unpacked, SIZE) == 0);
        print_checksum(packed, packed_size);
    }
}
