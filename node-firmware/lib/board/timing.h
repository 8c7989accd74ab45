// Time, sleep, and a guard against hangs.
//
// The watchdog only ever interrupts. A watchdog reset would leave the Nano's old bootloader in
// a loop that nothing but a power cut ends.
#pragma once

#include <stdint.h>

namespace timing {

// The first call of a firmware. It turns interrupts on.
void begin();

// Since the start, sleep included. It wraps after 49 days, so compare with `until`.
uint32_t now_ms();

// Negative once the moment has passed.
inline int32_t until(uint32_t moment_ms) { return moment_ms - now_ms(); }

// Stops the processor until the next interrupt, which comes within a millisecond.
void idle();
void idle_for(uint8_t ms);

// Powers down until at most 16 ms before the moment. Only the watchdog's oscillator runs.
void sleep_until(uint32_t moment_ms);

// Times that oscillator against the crystal, since it drifts with heat and supply. Takes 16 ms.
void calibrate();

// A firmware that stays awake for 8 s without this call starts again.
void still_alive();

}  // namespace timing
