// The boards and the air between them, moving through time together.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "board.h"

class Field {
  public:
    Field(std::filesystem::path ports, uint32_t seed)
        : random(seed), air(random()), ports_(std::move(ports)) {}

    Board& add_board(const std::string& name, const std::string& bootloader);
    Board& board(const std::string& name);
    Cycles now() const { return now_; }

    // Serves the ports, and advances time: at most to `limit`, and at `speed` times the
    // wall clock. While a program is due to answer a board, it is never faster than 1.
    // Returns true if the simulation keeps up, so that the caller may sleep.
    bool advance(double speed, Cycles limit);

    Random random;
    Air air;

  private:
    bool awaits_host() const;

    const std::filesystem::path ports_;
    std::map<std::string, std::unique_ptr<Board>> boards_;
    Cycles now_ = 0, remainder_ = 0;
    std::chrono::steady_clock::time_point wall_ = std::chrono::steady_clock::now();
};
