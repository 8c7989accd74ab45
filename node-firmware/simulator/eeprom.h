// The ATmega328P's EEPROM. Unlike simavr's, it takes time, counts its wear and can be torn.
#pragma once

#include <array>
#include <optional>
#include <set>

#include "common.h"

class Eeprom {
  public:
    static constexpr size_t kBytes = 1024;

    explicit Eeprom(uint32_t seed) : random_(seed) { cells.fill(0xff); }

    bool is_busy(Cycles now) const { return now < busy_until_; }

    // Returns false if the power failed during the write, which leaves a random value.
    bool write(size_t address, uint8_t value, Cycles now) {
        const bool torn = writes_until_cut && (*writes_until_cut)-- == 0;
        if (torn) writes_until_cut.reset();
        if (!worn.contains(address)) cells[address] = torn ? random_() : value;
        ++writes[address];
        busy_until_ = now + 3400 * kMicrosecond;
        return !torn;
    }

    std::array<uint8_t, kBytes> cells;
    std::array<uint32_t, kBytes> writes{};
    std::set<size_t> worn;  // these keep what they hold
    std::optional<int> writes_until_cut;

  private:
    Random random_;
    Cycles busy_until_ = 0;
};
