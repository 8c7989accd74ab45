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

// "The epochs up to this one may have been used." A write that is cut short, or a cell that
// fails, leaves the two halves at odds.
struct Mark {
    uint32_t epoch;
    uint32_t inverse;
};

constexpr uint16_t kRecordAt = 0;
constexpr uint16_t kMarksAt = 64;
constexpr uint8_t kMarks = 120;

static_assert(sizeof(Record) <= kMarksAt && kMarksAt + kMarks * sizeof(Mark) == E2END + 1, "");

template <typename T>
T read(uint16_t at) {
    T value;
    eeprom_read_block(&value, reinterpret_cast<const void*>(at), sizeof value);
    return value;
}

// Whether it reads back.
template <typename T>
bool write(uint16_t at, const T& value) {
    timing::still_alive();
    eeprom_update_block(&value, reinterpret_cast<void*>(at), sizeof value);
    const T stored = read<T>(at);
    return memcmp(&stored, &value, sizeof value) == 0;
}

// The marks take turns, which spreads the wear, and means that a write never touches the newest.
uint16_t place_of(uint32_t epoch) { return kMarksAt + epoch % kMarks * sizeof(Mark); }

// 0 if there is none.
uint32_t highest_mark() {
    uint32_t highest = 0;
    for (uint16_t at = kMarksAt; at <= E2END; at += sizeof(Mark)) {
        const Mark mark = read<Mark>(at);
        if (mark.inverse == ~mark.epoch && mark.epoch > highest && place_of(mark.epoch) == at) {
            highest = mark.epoch;
        }
    }
    return highest;
}

// The next mark that holds, passing over worn cells but stopping short of the newest two marks.
uint32_t mark_after(uint32_t last) {
    for (uint32_t epoch = last + 1; epoch > last && epoch - last < kMarks / 2; ++epoch) {
        if (write(place_of(epoch), Mark{epoch, ~epoch})) return epoch;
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
    const Record record = read<Record>(kRecordAt);
    *settings = record.settings;
    return record.version == kVersion && record.crc == crc16(settings, sizeof *settings) &&
           is_valid(*settings);
}

Saved save(const Settings& settings) {
    if (!is_valid(settings)) return Saved::kBadSettings;
    Settings old;
    load(&old);
    if (memcmp(old.sender.key, settings.sender.key, sizeof old.sender.key) == 0) {
        return Saved::kSameKey;
    }
    // The version goes first and comes back last. So a mix of old and new is never valid, and
    // the old key is out of use before the epochs can start again.
    const uint8_t none = 0xff;
    const Record record = {none, settings, crc16(&settings, sizeof settings)};
    const bool saved = write(kRecordAt, none) && write(kRecordAt, record) &&
                       (highest_mark() != 0 || mark_after(0) != 0) && write(kRecordAt, kVersion);
    return saved ? Saved::kDone : Saved::kEepromFailed;
}

uint32_t claim_epoch() {
    const uint32_t highest = highest_mark();
    const uint32_t epoch = highest == 0 ? 0 : mark_after(highest);
    // With a second mark beyond it, the epoch stays used even if one of the two decays.
    return epoch != 0 && mark_after(epoch) != 0 ? epoch : 0;
}

}  // namespace storage
