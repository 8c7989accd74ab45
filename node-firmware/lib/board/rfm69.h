// An RFM69HCW with CS on D10, DIO0 (G0) on D2 and RST on D3, set up as RadioHead's RF69 is by
// default: GFSK at 250 kbit/s, 4 bytes of preamble, sync 2D D4, a length, whitening and a CRC.
#pragma once

#include <stdint.h>

namespace rfm69 {

struct __attribute__((packed)) Tuning {
    uint32_t khz;
    int8_t power_dbm;

    bool is_valid() const;
};

// Resets it, and leaves it asleep. False if no RFM69 answers.
bool begin();

// False if it has lost power, or a wire, since `begin`.
bool is_ready();

void tune(const Tuning& tuning);
void sleep();
void listen();

// While listening. The gain is chosen as listening starts, and a strong signal at that moment
// would leave the radio deaf to weak ones until the next frame.
void renew_gain();

// Returns when the frame has left, or has failed to.
void transmit(const void* frame, uint8_t size);

// While listening: the size of a frame that has come, or 0. `frame` has room for 64 bytes, and
// `rssi` counts half decibels below 1 mW. Call it every millisecond.
uint8_t receive(uint8_t* frame, uint8_t* rssi);

}  // namespace rfm69
