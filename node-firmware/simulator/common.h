// Time, random numbers, and the lines that the simulator prints.
#pragma once

#include <cstdint>
#include <format>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

// Cycles of the boards' 16 MHz crystals, which are all exact.
using Cycles = uint64_t;
constexpr Cycles kMicrosecond = 16;
constexpr Cycles kMillisecond = 1000 * kMicrosecond;
constexpr Cycles kSecond = 1000 * kMillisecond;

using Bytes = std::vector<uint8_t>;
using Random = std::mt19937;

inline double seconds(Cycles cycles) { return static_cast<double>(cycles) / kSecond; }

inline std::string to_hex(std::span<const uint8_t> bytes) {
    std::string text;
    for (size_t at = 0; at < bytes.size(); ++at) text += std::format("{:02x}", bytes[at]);
    return text;
}

// Prints one JSON object. `more` is empty, or starts with a comma.
inline void emit(const char* event, const std::string& board, Cycles time,
                 const std::string& more = "") {
    std::cout << std::format(R"({{"event":"{}","board":"{}","time":{:.6f}{}}})", event, board,
                             seconds(time), more)
              << std::endl;
}
