#include "digests.h"

uint32_t crc_tables[8][256];

void fill_crc_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc & 1 ? 0xEDB88320 ^ crc >> 1 : crc >> 1;
            if (bit % 8 == 7) crc_tables[bit / 8][byte] = crc;
        }
    }
}

int smallest(const Digests *set, int most, uint32_t *sorted) {
    int count = 0;
    for (int index = 0; index < set->count; index++) {
        uint32_t digest = set->members[index];
        if (count == most && digest > sorted[most - 1]) continue;
        int place = count < most ? count++ : most - 1;
        for (; place && sorted[place - 1] > digest; place--) sorted[place] = sorted[place - 1];
        sorted[place] = digest;
    }
    return count;
}
