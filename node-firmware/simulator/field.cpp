#include "field.h"

#include <algorithm>

namespace {
// How far a board may run ahead of the others. A frame is five times as long.
constexpr Cycles kStride = 250 * kMicrosecond;
constexpr Cycles kLongestUnserved = 200 * kMillisecond;
constexpr Cycles kLongestUnservedInTalk = 5 * kMillisecond;
}  // namespace

Board& Field::add_board(const std::string& name, const std::string& bootloader) {
    const auto is_plain = [](unsigned char it) { return std::isalnum(it) || it == '-'; };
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
    return std::ranges::any_of(boards_, [](const auto& it) { return it.second->awaits_host(); });
}

bool Field::advance(double speed, Cycles limit) {
    for (const auto& [name, it] : boards_) it->serve_port();

    const bool in_talk = awaits_host();
    const auto wall = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = wall - std::exchange(wall_, wall);
    const double due = elapsed.count() * kSecond * (in_talk ? std::min(speed, 1.0) : speed);
    // Time that this computer could not keep up with is given up, and not made up in a rush.
    const double most = in_talk ? kLongestUnservedInTalk : kLongestUnserved;
    const Cycles end =
        std::min<Cycles>(limit, now_ + static_cast<Cycles>(std::min(due + owed_, most)));

    // In whole strides, so that what happens does not depend on how fast this computer is.
    while (now_ + kStride <= end) {
        now_ += kStride;
        for (const auto& [name, it] : boards_) it->run_until(now_);
        air.advance(now_);
        if (!in_talk && awaits_host()) break;
    }
    owed_ = (end - now_) % kStride;
    return due < most;
}
