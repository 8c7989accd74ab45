#include "supply.h"

#include <avr/io.h>

#include "timing.h"

uint16_t supply_mv() {
    ADMUX = _BV(REFS0) | 14;  // the reference, as a fraction of the supply
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
    timing::idle_for(2);  // for it to settle
    uint16_t fraction = 0;
    // The first conversion after a change of reference is not to be trusted.
    for (uint8_t conversion = 0; conversion < 2; ++conversion) {
        ADCSRA |= _BV(ADSC);
        loop_until_bit_is_clear(ADCSRA, ADSC);
        fraction = ADC;
    }
    ADCSRA = 0;
    return fraction == 0 ? 0 : 1100UL * 1024 / fraction;
}
