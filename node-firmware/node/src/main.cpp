// The node: measures, delivers, sleeps.
#include <avr/io.h>
#include <string.h>

#include "delivery_queue.h"
#include "dht22.h"
#include "host_serial.h"
#include "line.h"
#include "storage.h"
#include "supply.h"
#include "timing.h"

namespace {

storage::Settings settings;

// Returns true if the EEPROM may have changed.
bool provision(const host_serial::Message& message) {
    storage::SaveResult outcome = storage::SaveResult::kBadSettings;
    if (message.size == sizeof(storage::Settings)) {
        storage::Settings given;
        memcpy(&given, message.body, sizeof given);
        outcome = storage::save(given);
    }
    const uint8_t reply[] = {line::kProvisioned, static_cast<uint8_t>(outcome)};
    host_serial::send(reply, sizeof reply);
    return outcome == storage::SaveResult::kDone || outcome == storage::SaveResult::kEepromFailed;
}

uint32_t load_settings_and_claim_epoch() {
    return storage::load(&settings) ? storage::claim_epoch() : 0;
}

// Opening the USB port resets the board, so it accepts provisioning just after a start, while the
// sensor warms up. Without settings or an epoch, it waits for ever. Returns the epoch.
uint32_t start() {
    const bool has_radio = rfm69::begin();
    uint32_t epoch = load_settings_and_claim_epoch();
    host_serial::begin();
    host_serial::send_identity('N', has_radio, epoch != 0);

    uint32_t end = timing::now_ms() + dht22::kMinIntervalMs;
    while (epoch == 0 || timing::until(end) > 0) {
        timing::reset_watchdog();
        const host_serial::Message message = host_serial::receive();
        if (message.type == line::kIdentify) {
            host_serial::send_identity('N', has_radio, epoch != 0);
        } else if (message.type == line::kProvision) {
            if (provision(message)) epoch = load_settings_and_claim_epoch();
        } else {
            timing::idle();
            continue;
        }
        end = timing::now_ms() + dht22::kMinIntervalMs;
    }
    host_serial::end();
    return epoch;
}

Sample measure() {
    const dht22::Climate stale = dht22::request();
    const uint32_t taken_ms = timing::now_ms();
    timing::calibrate();
    timing::sleep_until(taken_ms + dht22::kMinIntervalMs);
    const dht22::Climate climate = dht22::request();
    // A sensor that missed the first request has not measured anew.
    return {taken_ms, stale.fault == frame::Fault::kNoAnswer ? stale : climate, supply_mv()};
}

}  // namespace

int main() {
    timing::begin();
    dht22::begin();
    // Pins that float draw current.
    PORTB |= _BV(PB0) | _BV(PB1);
    PORTC = 0x3f;
    PORTD |= _BV(PD4) | _BV(PD5) | _BV(PD6);

    DeliveryQueue queue(settings, start());
    for (uint32_t due_ms = timing::now_ms();;) {
        queue.add(measure());
        due_ms += settings.interval_s * 1000UL;
        queue.deliver(due_ms);
        timing::sleep_until(due_ms);
    }
}
