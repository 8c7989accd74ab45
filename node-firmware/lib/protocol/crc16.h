#pragma once

#include <stdint.h>

// CRC-16/IBM-3740, also known as CCITT-FALSE.
inline uint16_t crc16(const void* data, uint8_t size) {
    const uint8_t* bytes = static_cast<const uint8_t*>(data);
    uint16_t crc = 0xffff;
    for (uint8_t at = 0; at < size; ++at) {
        crc ^= static_cast<uint16_t>(bytes[at]) << 8;
        for (uint8_t bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
    }
    return crc;
}
