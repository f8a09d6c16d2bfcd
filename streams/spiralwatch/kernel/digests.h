/* zlib's CRC-32, and small sets of such digests. */
#pragma once

#include "text.h"

extern uint32_t crc_tables[8][256];
void fill_crc_tables(void);

/* It goes on from `seed`, eight bytes at a time while it can. */
static inline uint32_t crc_of(Span text, uint32_t seed) {
    uint32_t crc = ~seed;
    Cursor at = text.start;
    for (; text.end - at >= 8; at += 8)
        crc = crc_tables[7][(crc ^ at[0]) & 0xFF] ^ crc_tables[6][(crc >> 8 ^ at[1]) & 0xFF] ^
              crc_tables[5][(crc >> 16 ^ at[2]) & 0xFF] ^ crc_tables[4][crc >> 24 ^ at[3]] ^
              crc_tables[3][at[4]] ^ crc_tables[2][at[5]] ^ crc_tables[1][at[6]] ^ crc_tables[0][at[7]];
    for (; at < text.end; at++) crc = crc_tables[0][(crc ^ *at) & 0xFF] ^ crc >> 8;
    return ~crc;
}

#define MOST_DIGESTS 400
#define SLOTS 1024

typedef struct {
    int count;
    uint32_t members[MOST_DIGESTS];
    uint16_t slots[SLOTS]; /* each is a member's index plus one, or 0 */
} Digests;

static inline void clear(Digests *set) {
    set->count = 0;
    memset(set->slots, 0, sizeof(set->slots));
}

static inline uint16_t *slot_for(Digests *set, uint32_t digest) {
    uint32_t slot = digest % SLOTS;
    while (set->slots[slot] && set->members[set->slots[slot] - 1] != digest) slot = (slot + 1) % SLOTS;
    return &set->slots[slot];
}

static inline bool holds(Digests *set, uint32_t digest) { return *slot_for(set, digest); }

static inline void add(Digests *set, uint32_t digest) {
    uint16_t *slot = slot_for(set, digest);
    if (!*slot && set->count < MOST_DIGESTS) {
        set->members[set->count++] = digest;
        *slot = set->count;
    }
}

/* Puts the `most` smallest members in `sorted`, and returns how many there are. */
int smallest(const Digests *set, int most, uint32_t *sorted);
