// The bridge: forwards frames between the radio and the gateway. It keeps no secret and no setting.
#include <avr/eeprom.h>
#include <string.h>

#include "host_serial.h"
#include "line.h"
#include "rfm69.h"
#include "timing.h"

namespace {

bool is_tuned;

// The radio has a supply of its own, and can lose its settings while the Uno runs on. The gateway
// asks every few seconds, and tunes a bridge that says it is not tuned.
void identify() {
    bool has_radio = rfm69::is_ready();
    if (!has_radio) {
        is_tuned = false;
        has_radio = rfm69::begin();
    }
    if (is_tuned) rfm69::restart_agc();
    host_serial::send_identity('B', has_radio, is_tuned);
}

void tune(const host_serial::Message& message) {
    rfm69::Tuning tuning;
    if (message.size != sizeof tuning) return;
    memcpy(&tuning, message.body, sizeof tuning);
    is_tuned = tuning.is_valid() && rfm69::begin();
    if (is_tuned) {
        rfm69::tune(tuning);
        rfm69::listen();
    }
    identify();
}

void transmit(const host_serial::Message& message) {
    if (!is_tuned || message.size == 0 || message.size > frame::kMaxBytes) return;
    rfm69::transmit(message.body, message.size);
    rfm69::listen();
}

void forward_frame() {
    uint8_t message[line::kMaxBytes] = {line::kReceived};
    const uint8_t size = is_tuned ? rfm69::receive(message + 2, message + 1) : 0;
    if (size != 0) host_serial::send(message, 2 + size);
}

// A board that was a node still has its settings. Its epochs, which come after them, stay.
void erase_settings() {
    for (uint16_t at = 0; at < 64; ++at) eeprom_update_byte(reinterpret_cast<uint8_t*>(at), 0xff);
}

}  // namespace

int main() {
    timing::begin();
    erase_settings();
    host_serial::begin();
    host_serial::send_identity('B', rfm69::begin(), false);
    for (;;) {
        timing::reset_watchdog();
        forward_frame();
        const host_serial::Message message = host_serial::receive();
        switch (message.type) {
            case line::kIdentify:
                identify();
                break;
            case line::kTune:
                tune(message);
                break;
            case line::kTransmit:
                transmit(message);
                break;
            default:
                timing::idle();
        }
    }
}
