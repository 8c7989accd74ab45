// The state's five words are kept as little-endian bytes, which suits an 8-bit processor far
// better than the compiler's 64-bit arithmetic.
#include "ascon.h"

#include <string.h>

namespace ascon {
namespace {

constexpr uint8_t kRate = 16;

struct State {
    uint8_t bytes[40];

    uint8_t* word(uint8_t index) { return bytes + 8 * index; }
};

void substitute(State& state) {
    for (uint8_t* column = state.bytes; column != state.bytes + 8; ++column) {
        const uint8_t a = column[0] ^ column[32];
        const uint8_t b = column[8];
        const uint8_t c = column[16] ^ b;
        const uint8_t d = column[24];
        const uint8_t e = column[32] ^ d;
        const uint8_t first = a ^ (~b & c);
        const uint8_t third = c ^ (~d & e);
        const uint8_t fifth = e ^ (~a & b);
        column[0] = first ^ fifth;
        column[8] = b ^ (~c & d) ^ first;
        column[16] = ~third;
        column[24] = d ^ (~e & a) ^ third;
        column[32] = fifth;
    }
}

// One byte of a word that is rotated right. `twice` points into two copies of the word.
template <uint8_t kBits>
inline uint8_t rotated(const uint8_t* twice) {
    return (twice[kBits / 8] >> kBits % 8) | (twice[kBits / 8 + 1] << (8 - kBits % 8));
}

template <uint8_t kFirst, uint8_t kSecond>
void diffuse(uint8_t* word) {
    uint8_t twice[16];
    memcpy(twice, word, 8);
    memcpy(twice + 8, word, 8);
    for (uint8_t at = 0; at < 8; ++at) {
        word[at] ^= rotated<kFirst>(twice + at) ^ rotated<kSecond>(twice + at);
    }
}

void permute(State& state, uint8_t rounds) {
    for (uint8_t round = 12 - rounds; round < 12; ++round) {
        *state.word(2) ^= 0xf0 - 0x0f * round;
        substitute(state);
        diffuse<19, 28>(state.word(0));
        diffuse<61, 39>(state.word(1));
        diffuse<1, 6>(state.word(2));
        diffuse<10, 17>(state.word(3));
        diffuse<7, 41>(state.word(4));
    }
}

void add_key(uint8_t* to, const uint8_t* key) {
    for (uint8_t at = 0; at < kKeyBytes; ++at) to[at] ^= key[at];
}

}  // namespace

void seal(const uint8_t* key, const uint8_t* nonce, uint8_t* text, uint8_t size, uint8_t* tag) {
    State state = {{0x01, 0x00, 0x8c, 0x80, 0x00, 0x10}};
    memcpy(state.word(1), key, kKeyBytes);
    memcpy(state.word(3), nonce, kNonceBytes);
    permute(state, 12);
    add_key(state.word(3), key);
    state.bytes[39] ^= 0x80;

    for (uint8_t at = 0; at < size; ++at) {
        text[at] = state.bytes[at % kRate] ^= text[at];
        if (at % kRate == kRate - 1) permute(state, 8);
    }
    state.bytes[size % kRate] ^= 0x01;

    add_key(state.word(2), key);
    permute(state, 12);
    add_key(state.word(3), key);
    memcpy(tag, state.word(3), kTagBytes);
}

bool verify(const uint8_t* key, const uint8_t* nonce, const uint8_t* tag) {
    uint8_t expected[kTagBytes];
    seal(key, nonce, nullptr, 0, expected);
    uint8_t difference = 0;
    for (uint8_t at = 0; at < kTagBytes; ++at) difference |= expected[at] ^ tag[at];
    return difference == 0;
}

}  // namespace ascon
