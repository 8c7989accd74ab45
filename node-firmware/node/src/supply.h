#pragma once

#include <stdint.h>

// The processor's own supply, against its 1.1 V reference, which is good to 10%.
uint16_t supply_mv();
