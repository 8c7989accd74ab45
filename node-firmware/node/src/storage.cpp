#include "storage.h"

#include <avr/eeprom.h>
#include <string.h>

#include "crc16.h"
#include "timing.h"

namespace storage {
namespace {

constexpr uint8_t kVersion = 1;

struct __attribute__((packed)) Record {
    uint8_t version;
    Settings settings;
    uint16_t crc;  // of the settings
};

// Records that the epochs up to this one may have been used. After a torn write or a failed cell,
// the two halves do not match.
struct EpochMark {
    uint32_t epoch;
    uint32_t inverse;
};

constexpr uint16_t kRecordAddress = 0;
constexpr uint16_t kMarksAddress = 64;
constexpr uint8_t kMarkCount = 120;

static_assert(sizeof(Record) <= kMarksAddress &&
                  kMarksAddress + kMarkCount * sizeof(EpochMark) == E2END + 1,
              "");

template <typename T>
T read(uint16_t at) {
    T value;
    eeprom_read_block(&value, reinterpret_cast<const void*>(at), sizeof value);
    return value;
}

// Returns true if the value reads back as written.
template <typename T>
bool write(uint16_t at, const T& value) {
    timing::reset_watchdog();
    eeprom_update_block(&value, reinterpret_cast<void*>(at), sizeof value);
    const T stored = read<T>(at);
    return memcmp(&stored, &value, sizeof value) == 0;
}

// The marks form a ring, which spreads the wear, and means that a write never touches the newest.
uint16_t address_of(uint32_t epoch) {
    return kMarksAddress + epoch % kMarkCount * sizeof(EpochMark);
}

// Returns the highest epoch that has a valid mark, or 0 if there is none.
uint32_t highest_mark() {
    uint32_t highest = 0;
    for (uint16_t at = kMarksAddress; at <= E2END; at += sizeof(EpochMark)) {
        const EpochMark mark = read<EpochMark>(at);
        if (mark.inverse == ~mark.epoch && mark.epoch > highest && address_of(mark.epoch) == at) {
            highest = mark.epoch;
        }
    }
    return highest;
}

// Writes the next mark, and returns its epoch, or 0 on failure. It skips worn cells, but never
// reaches the newest two marks.
uint32_t write_mark_after(uint32_t last) {
    for (uint32_t epoch = last + 1; epoch > last && epoch - last < kMarkCount / 2; ++epoch) {
        if (write(address_of(epoch), EpochMark{epoch, ~epoch})) return epoch;
    }
    return 0;
}

bool is_valid(const Settings& settings) {
    const auto is_address = [](uint8_t number) { return number != 0 && number != 255; };
    return settings.tuning.is_valid() && settings.interval_s >= 5 && settings.interval_s <= 43200 &&
           is_address(settings.sender.network) && is_address(settings.sender.address);
}

}  // namespace

bool load(Settings* settings) {
    const Record record = read<Record>(kRecordAddress);
    *settings = record.settings;
    return record.version == kVersion && record.crc == crc16(settings, sizeof *settings) &&
           is_valid(*settings);
}

SaveResult save(const Settings& settings) {
    if (!is_valid(settings)) return SaveResult::kBadSettings;
    Settings old;
    load(&old);
    if (memcmp(old.sender.key, settings.sender.key, sizeof old.sender.key) == 0) {
        return SaveResult::kSameKey;
    }
    // The version is erased first and written last. So a mix of old and new is never valid, and
    // the old key is out of use before the epochs can start again.
    const uint8_t none = 0xff;
    const Record record = {none, settings, crc16(&settings, sizeof settings)};
    const bool saved = write(kRecordAddress, none) && write(kRecordAddress, record) &&
                       (highest_mark() != 0 || write_mark_after(0) != 0) &&
                       write(kRecordAddress, kVersion);
    return saved ? SaveResult::kDone : SaveResult::kEepromFailed;
}

uint32_t claim_epoch() {
    const uint32_t highest = highest_mark();
    const uint32_t epoch = highest == 0 ? 0 : write_mark_after(highest);
    // With a second mark beyond it, the epoch stays used even if one of the two decays.
    return epoch != 0 && write_mark_after(epoch) != 0 ? epoch : 0;
}

}  // namespace storage
