// The messages on the serial line (docs/reference/radio.md): COBS between zero bytes, with a
// CRC-16.
#pragma once

#include <stdint.h>

#include "frame.h"

namespace line {

constexpr uint8_t kVersion = 1;
// A type, a signal strength and a frame.
constexpr uint8_t kLongest = 2 + frame::kLongest;

// The first byte of a message.
enum Type : uint8_t {
    kIdentify = 0x01,
    kTune = 0x02,
    kTransmit = 0x03,
    kProvision = 0x04,
    kIdentity = 0x81,
    kReceived = 0x82,
    kProvisioned = 0x83,
};

// Gives `put` each byte that goes on the line.
void encode(const uint8_t* message, uint8_t size, void (*put)(uint8_t));

class Decoder {
  public:
    // The size of the message that this byte ends; 0 if it ends none, or only noise.
    uint8_t push(uint8_t byte);
    // Valid until the next push.
    const uint8_t* message() const { return buffer_; }

  private:
    uint8_t unwrap(uint8_t size);

    uint8_t buffer_[kLongest + 3] = {};  // with the CRC, and COBS's own byte
    uint8_t size_ = 0;                   // beyond the buffer's if too much has come
};

}  // namespace line
