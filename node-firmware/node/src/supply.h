#pragma once

#include <stdint.h>

// Measures the processor's supply against its 1.1 V reference, which is accurate to 10%.
uint16_t supply_mv();
