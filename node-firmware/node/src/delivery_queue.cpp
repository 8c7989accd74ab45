#include "delivery_queue.h"

#include <string.h>

#include "timing.h"

namespace {

// Time for the gateway to write to its card. A later ack is not lost: the retry gets it.
constexpr uint8_t kAckTimeoutMs = 200;
// Failures in a row before the next reading. With no gateway, two keep the node awake under 1%.
constexpr uint8_t kMaxAttempts = 5;
constexpr uint8_t kMaxAttemptsIfAbsent = 2;

}  // namespace

void DeliveryQueue::add(const Sample& sample) {
    if (next_ - oldest_ == kCapacity) ++oldest_;
    backlog_[next_++ % kCapacity] = sample;
}

void DeliveryQueue::deliver(uint32_t deadline_ms) {
    if (!rfm69::is_ready() && !rfm69::begin()) return;
    rfm69::tune(settings_.tuning);

    uint8_t failures = 0;
    while (oldest_ != next_ && timing::until(deadline_ms) > kAckTimeoutMs) {
        timing::reset_watchdog();
        if (send_oldest()) {
            ++oldest_;
            failures = 0;
            gateway_seems_absent_ = false;
            continue;
        }
        if (++failures == (gateway_seems_absent_ ? kMaxAttemptsIfAbsent : kMaxAttempts)) {
            gateway_seems_absent_ = true;
            return;
        }
        // The backoff is up to 0.25 s after the first failure, and up to 2 s before the last try.
        const int32_t pause_ms = 20 + random_ % (128U << failures);
        if (pause_ms >= timing::until(deadline_ms)) return;
        timing::sleep_until(timing::now_ms() + pause_ms);
    }
}

bool DeliveryQueue::send_oldest() {
    const Sample& sample = backlog_[oldest_ % kCapacity];
    const frame::Report report = {
        timing::now_ms() - sample.taken_ms,
        sample.climate.temperature,
        sample.climate.humidity,
        sample.supply_mv,
        settings_.interval_s,
        sample.climate.fault,
    };
    const frame::Reading reading =
        frame::seal(settings_.sender, epoch_, counter_++, oldest_, report);
    // A tag is as good as random, and differs between nodes that are otherwise in step.
    memcpy(&random_, reading.tag, sizeof random_);

    rfm69::transmit(&reading, sizeof reading);
    rfm69::listen();
    const bool acknowledged = wait_for_ack(reading.header);
    rfm69::sleep();
    return acknowledged;
}

bool DeliveryQueue::wait_for_ack(const frame::Header& sent) const {
    for (const uint32_t end = timing::now_ms() + kAckTimeoutMs; timing::until(end) > 0;) {
        uint8_t received[frame::kMaxBytes];
        uint8_t rssi = 0;
        const uint8_t size = rfm69::receive(received, &rssi);
        if (size == 0) {
            timing::idle();
        } else if (frame::acknowledges(settings_.sender, sent, received, size)) {
            return true;
        }
    }
    return false;
}
