// The EEPROM (docs/reference/radio.md): the settings, and the epochs that have been used.
#pragma once

#include <stdint.h>

#include "frame.h"
#include "rfm69.h"

namespace storage {

// As they come from `pqiot node provision`.
struct __attribute__((packed)) Settings {
    rfm69::Tuning tuning;
    uint16_t interval_s;
    frame::Sender sender;
};

enum class Saved : uint8_t { kDone, kBadSettings, kSameKey, kEepromFailed };

// False on a board that has not been provisioned, or not to the end.
bool load(Settings* settings);

Saved save(const Settings& settings);

// An epoch that this board has never had, safely recorded; 0 if there can be no such promise.
uint32_t claim_epoch();

}  // namespace storage
