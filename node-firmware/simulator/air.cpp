#include "air.h"

#include <cmath>

#include "rfm69.h"

namespace {
constexpr double kSignalWidthKhz = 750;
}

// Any overlap destroys both frames, which is harsher than FM's capture effect.
void Air::send(Transmission transmission) {
    for (Transmission& other : under_way_) {
        if (other.start < transmission.end && transmission.start < other.end &&
            std::abs(other.khz - transmission.khz) < kSignalWidthKhz) {
            other.collided = transmission.collided = true;
        }
    }
    under_way_.push_back(std::move(transmission));
}

void Air::advance(Cycles now) {
    under_way_.remove_if([&](const Transmission& it) {
        if (it.end > now) return false;
        emit("frame", it.sender, it.start,
             std::format(R"(,"hex":"{}","khz":{:.0f},"dbm":{},"collided":{})", to_hex(it.frame),
                         it.khz, it.dbm, it.collided));
        for (Rfm69* radio : radios_) {
            const bool lost = random_() < loss_ * (Random::max() + 1.0);
            if (!lost && !it.collided) radio->hear(it);
        }
        return true;
    });
}
