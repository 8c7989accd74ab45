// The firmware's functions, in a form that Rust can call. firmware.rs is the other half.
#include <string.h>

#include "frame.h"
#include "line.h"

namespace {
thread_local uint8_t* encoded;
}

extern "C" {

void firmware_seal(const uint8_t* key, const uint8_t* nonce, uint8_t* text, uint8_t size) {
    ascon::seal(key, nonce, text, size, text + size);
}

void firmware_reading(const frame::Sender* sender, const uint32_t* numbers, uint32_t age_ms,
                      int16_t temperature, const uint16_t* rest, uint8_t fault, uint8_t* out) {
    const frame::Report report = {age_ms,  temperature, rest[0],
                                  rest[1], rest[2],     static_cast<frame::Fault>(fault)};
    const frame::Reading reading = frame::seal(*sender, numbers[0], numbers[1], numbers[2], report);
    memcpy(out, &reading, sizeof reading);
}

bool firmware_acknowledges(const frame::Sender* sender, const uint32_t* numbers,
                           const uint8_t* received, uint8_t size) {
    const frame::Header sent = {0, 0, 0, 0, numbers[0], numbers[1], numbers[2]};
    return frame::acknowledges(*sender, sent, received, size);
}

size_t firmware_encode(const uint8_t* message, uint8_t size, uint8_t* out) {
    encoded = out;
    line::encode(message, size, [](uint8_t byte) { *encoded++ = byte; });
    return encoded - out;
}

// Each message goes to `out` behind its size.
size_t firmware_decode(const uint8_t* bytes, size_t count, uint8_t* out) {
    line::Decoder decoder;
    size_t used = 0;
    for (size_t at = 0; at < count; ++at) {
        if (const uint8_t size = decoder.push(bytes[at])) {
            out[used] = size;
            memcpy(out + used + 1, decoder.message(), size);
            used += 1 + size;
        }
    }
    return used;
}
}
