#include "line.h"

#include "crc16.h"

namespace line {

// No message is long enough to need COBS's 254-byte blocks.
void encode(const uint8_t* message, uint8_t size, void (*put)(uint8_t)) {
    const uint16_t crc = crc16(message, size);
    const auto byte = [&](uint8_t at) -> uint8_t {
        return at < size ? message[at] : at == size ? crc >> 8 : crc;
    };
    const uint8_t checked = size + 2;
    put(0);
    for (uint8_t at = 0; at <= checked; ++at) {
        uint8_t zero = at;
        while (zero < checked && byte(zero) != 0) ++zero;
        put(zero - at + 1);
        for (; at < zero; ++at) put(byte(at));
    }
    put(0);
}

uint8_t Decoder::push(uint8_t byte) {
    if (byte != 0) {
        if (size_ < sizeof buffer_) buffer_[size_] = byte;
        if (size_ <= sizeof buffer_) ++size_;
        return 0;
    }
    const uint8_t size = size_;
    size_ = 0;
    return size >= 4 && size <= sizeof buffer_ ? unwrap(size) : 0;
}

uint8_t Decoder::unwrap(uint8_t size) {
    uint8_t to_next_zero = buffer_[0];
    for (uint8_t at = 1; at < size; ++at) {
        const bool is_zero = --to_next_zero == 0;
        if (is_zero) to_next_zero = buffer_[at];
        buffer_[at - 1] = is_zero ? 0 : buffer_[at];
    }
    // The CRC of a message followed by its own CRC is 0.
    return to_next_zero == 1 && crc16(buffer_, size - 1) == 0 ? size - 3 : 0;
}

}  // namespace line
