#include "courier.h"

#include <string.h>

#include "timing.h"

namespace {

// Time for the gateway to write to its card. A later answer is not lost: the retry gets it.
constexpr uint8_t kAnswerMs = 200;
// Failures in a row before the next reading. With no gateway, two keep the node awake under 1%.
constexpr uint8_t kTries = 5;
constexpr uint8_t kTriesIfAbsent = 2;

}  // namespace

void Courier::add(const Sample& sample) {
    if (next_ - oldest_ == kBacklog) ++oldest_;
    backlog_[next_++ % kBacklog] = sample;
}

void Courier::deliver(uint32_t deadline_ms) {
    if (!rfm69::is_ready() && !rfm69::begin()) return;
    rfm69::tune(settings_.tuning);

    uint8_t failures = 0;
    while (oldest_ != next_ && timing::until(deadline_ms) > kAnswerMs) {
        timing::still_alive();
        if (try_oldest()) {
            ++oldest_;
            failures = 0;
            gateway_seems_absent_ = false;
            continue;
        }
        if (++failures == (gateway_seems_absent_ ? kTriesIfAbsent : kTries)) {
            gateway_seems_absent_ = true;
            return;
        }
        // Up to 0.25 s at first, and 2 s in the end.
        const int32_t pause_ms = 20 + random_ % (128U << failures);
        if (pause_ms >= timing::until(deadline_ms)) return;
        timing::sleep_until(timing::now_ms() + pause_ms);
    }
}

bool Courier::try_oldest() {
    const Sample& sample = backlog_[oldest_ % kBacklog];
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
    const bool answered = hears_answer_to(reading.header);
    rfm69::sleep();
    return answered;
}

bool Courier::hears_answer_to(const frame::Header& sent) const {
    for (const uint32_t end = timing::now_ms() + kAnswerMs; timing::until(end) > 0;) {
        uint8_t heard[frame::kLongest];
        uint8_t rssi = 0;
        const uint8_t size = rfm69::receive(heard, &rssi);
        if (size == 0) {
            timing::idle();
        } else if (frame::acknowledges(settings_.sender, sent, heard, size)) {
            return true;
        }
    }
    return false;
}
