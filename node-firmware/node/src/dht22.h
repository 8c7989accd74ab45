// A DHT22 (AM2302) on D7.
#pragma once

#include <stdint.h>

#include "frame.h"

namespace dht22 {

// How long it needs after power-on and after each request, with a margin.
constexpr uint16_t kRestMs = 2100;

struct Climate {
    int16_t temperature;  // tenths of a degree Celsius
    uint16_t humidity;    // tenths of a percent
    frame::Fault fault;   // with one, both values are 0
};

void begin();

// It answers with what it measured after the request before this one, and then measures anew.
Climate request();

}  // namespace dht22
