// A DHT22 (AM2302) on D7.
#pragma once

#include <stdint.h>

#include "frame.h"

namespace dht22 {

// How long the sensor needs after power-on and after each request, with a margin.
constexpr uint16_t kMinIntervalMs = 2100;

struct Climate {
    int16_t temperature;  // tenths of a degree Celsius
    uint16_t humidity;    // tenths of a percent
    frame::Fault fault;   // with a fault, both values are 0
};

void begin();

// Returns what the sensor measured after the previous request, and starts a new measurement.
Climate request();

}  // namespace dht22
