// The EEPROM (docs/reference/radio.md): the settings, and the epochs that have been used.
#pragma once

#include <stdint.h>

#include "frame.h"
#include "rfm69.h"

namespace storage {

// The settings, in the layout that `pqiot node provision` sends.
struct __attribute__((packed)) Settings {
    rfm69::Tuning tuning;
    uint16_t interval_s;
    frame::Sender sender;
};

enum class SaveResult : uint8_t { kDone, kBadSettings, kSameKey, kEepromFailed };

// Returns false if the board has not been provisioned completely.
bool load(Settings* settings);

SaveResult save(const Settings& settings);

// Records and returns an epoch that this board has never used, or 0 if that is not certain.
uint32_t claim_epoch();

}  // namespace storage
