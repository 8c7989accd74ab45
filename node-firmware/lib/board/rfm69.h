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

// Resets the radio, and leaves it asleep. Returns false if no RFM69 answers.
bool begin();

// Returns false if the radio has lost power, or a wire, since `begin`.
bool is_ready();

void tune(const Tuning& tuning);
void sleep();
void listen();

// Restarts the automatic gain control of a listening radio. The gain is chosen as listening starts,
// and after a strong signal at that moment, weak ones would be missed until the next frame.
void restart_agc();

// Returns when the frame has left, or has failed to.
void transmit(const void* frame, uint8_t size);

// Returns the size of a received frame, or 0. `frame` has room for 64 bytes, and `rssi` counts
// half decibels below 1 mW. Call it every millisecond while listening.
uint8_t receive(uint8_t* frame, uint8_t* rssi);

}  // namespace rfm69
