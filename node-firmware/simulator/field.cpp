#include "field.h"

#include <algorithm>

namespace {
// How far a board may run ahead of the others. A frame is five times as long.
constexpr Cycles kTimeStep = 250 * kMicrosecond;
constexpr Cycles kMaxPollInterval = 200 * kMillisecond;
constexpr Cycles kMaxPollIntervalAwaitingHost = 5 * kMillisecond;
}  // namespace

Board& Field::add_board(const std::string& name, const std::string& bootloader) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) || letter == '-';
    };
    if (!std::ranges::all_of(name, is_plain) || boards_.contains(name)) {
        throw std::runtime_error("a board needs a new name of letters, digits and hyphens");
    }
    auto added = std::make_unique<Board>(ports_ / name, bootloader, air, random, now_);
    air.join(&added->radio);
    return *(boards_[name] = std::move(added));
}

Board& Field::board(const std::string& name) {
    if (!boards_.contains(name)) throw std::runtime_error("there is no board " + name);
    return *boards_[name];
}

bool Field::awaits_host() const {
    return std::ranges::any_of(boards_,
                               [](const auto& entry) { return entry.second->awaits_host(); });
}

bool Field::advance(double speed, Cycles limit) {
    for (const auto& [name, each] : boards_) each->serve_port();

    const bool awaiting_host = awaits_host();
    const auto wall = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = wall - std::exchange(wall_, wall);
    const double due = elapsed.count() * kSecond * (awaiting_host ? std::min(speed, 1.0) : speed);
    // Time that this computer could not keep up with is dropped, and not caught up later.
    const double max = awaiting_host ? kMaxPollIntervalAwaitingHost : kMaxPollInterval;
    const Cycles end =
        std::min<Cycles>(limit, now_ + static_cast<Cycles>(std::min(due + remainder_, max)));

    // Time moves in whole steps, so that what happens does not depend on how fast this computer is.
    while (now_ + kTimeStep <= end) {
        now_ += kTimeStep;
        for (const auto& [name, each] : boards_) each->run_until(now_);
        air.advance(now_);
        if (!awaiting_host && awaits_host()) break;
    }
    remainder_ = (end - now_) % kTimeStep;
    return due < max;
}
