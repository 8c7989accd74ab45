// The frames on the air (docs/reference/radio.md). The structures match them byte for byte, and
// are little-endian.
#pragma once

#include <stdint.h>

#include "ascon.h"

namespace frame {

constexpr uint8_t kMaxBytes = 64;

// A node's address and key.
struct __attribute__((packed)) Sender {
    uint8_t network;
    uint8_t address;
    uint8_t key[ascon::kKeyBytes];
};

// The header is also the nonce, so no frame may have the epoch and the counter of an earlier one.
struct __attribute__((packed)) Header {
    uint8_t to, from, id, flags;  // RadioHead's
    uint32_t epoch;
    uint32_t counter;
    uint32_t sequence;
};

enum class Fault : uint8_t { kNone, kNoAnswer, kCutShort, kChecksum, kOutOfRange };

struct __attribute__((packed)) Report {
    uint32_t age_ms;
    int16_t temperature;  // tenths of a degree Celsius
    uint16_t humidity;    // tenths of a percent
    uint16_t supply_mv;
    uint16_t interval_s;
    Fault fault;
};

struct __attribute__((packed)) Reading {
    Header header;
    uint8_t sealed[sizeof(Report)];
    uint8_t tag[ascon::kTagBytes];
};

Reading seal(const Sender& sender, uint32_t epoch, uint32_t counter, uint32_t sequence,
             const Report& report);

// Returns true if `received` acknowledges the reading, as sent in this frame or an earlier one.
bool acknowledges(const Sender& sender, const Header& sent, const uint8_t* received, uint8_t size);

}  // namespace frame
