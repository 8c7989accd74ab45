// Keeps readings until the gateway has acknowledged them, and delivers them oldest first.
#pragma once

#include <stdint.h>

#include "dht22.h"
#include "storage.h"

struct Sample {
    uint32_t taken_ms;
    dht22::Climate climate;
    uint16_t supply_mv;
};

class DeliveryQueue {
  public:
    DeliveryQueue(const storage::Settings& settings, uint32_t epoch)
        : settings_(settings), epoch_(epoch) {}

    // When the backlog is full, the oldest is dropped. The gateway sees the gap, and counts it.
    void add(const Sample& sample);

    // Returns when all are acknowledged, the gateway seems absent, or the deadline is near.
    void deliver(uint32_t deadline_ms);

  private:
    static constexpr uint8_t kCapacity = 32;

    bool send_oldest();
    bool wait_for_ack(const frame::Header& sent) const;

    const storage::Settings& settings_;
    const uint32_t epoch_;
    uint32_t counter_ = 0;
    // These are sequence numbers. A reading's index is its number modulo the capacity.
    uint32_t oldest_ = 0;
    uint32_t next_ = 0;
    uint16_t random_ = 0;
    bool gateway_seems_absent_ = false;
    Sample backlog_[kCapacity] = {};
};
