//! Nordic's nRF52840, as its development kit (PCA10056) wires it.

use nrf52840_pac::{Interrupt, Peripherals};

use cortex_m::peripheral::{DWT, NVIC};

pub const NAME: &str = "nRF52840";
pub const TICK_INTERRUPT: i16 = Interrupt::RTC1 as i16;
/// The real-time counter has 24 bits.
pub const TIMER_MASK: u32 = (1 << 24) - 1;
pub const TIMER_HZ: u64 = 16;
/// Each count is a cycle.
pub const COUNT_SCALE: u64 = 1;

const LOW_FREQUENCY_HZ: u32 = 32_768;
/// Falcon's key generation, in the benchmark, can take a minute.
const WATCHDOG_SECONDS: u32 = 180;
/// The pins of port 0 that lead to the kit's USB serial port.
const TX_PIN: u8 = 6;
const RX_PIN: u8 = 8;
/// A temperature takes 36 µs, which is far fewer polls.
const MAX_TEMPERATURE_POLLS: u32 = 100_000;

fn peripherals() -> Peripherals {
    // SAFETY: each register is written either by the main program or by one interrupt handler.
    unsafe { Peripherals::steal() }
}

pub fn init(core: &mut cortex_m::Peripherals) {
    let Peripherals { CLOCK, NVMC, P0, RTC1, UART0, WDT, .. } = peripherals();
    // SAFETY: the values are in the ranges of the product specification.
    unsafe {
        NVMC.icachecnf.write(|w| w.cacheen().enabled());

        // The UART and the temperature are accurate only with the crystal.
        CLOCK.tasks_hfclkstart.write(|w| w.bits(1));
        while CLOCK.events_hfclkstarted.read().bits() == 0 {}
        // The watchdog would start this clock too, on its far less accurate RC oscillator.
        CLOCK.lfclksrc.write(|w| w.src().xtal());
        CLOCK.tasks_lfclkstart.write(|w| w.bits(1));
        while CLOCK.events_lfclkstarted.read().bits() == 0 {}
        WDT.crv.write(|w| w.bits(WATCHDOG_SECONDS * LOW_FREQUENCY_HZ));
        WDT.tasks_start.write(|w| w.bits(1));

        RTC1.prescaler.write(|w| w.bits(LOW_FREQUENCY_HZ / TIMER_HZ as u32 - 1));
        RTC1.evtenset.write(|w| w.tick().set());
        RTC1.tasks_start.write(|w| w.bits(1));
        RTC1.intenset.write(|w| w.tick().set());

        P0.outset.write(|w| w.bits(1 << TX_PIN));
        P0.pin_cnf[usize::from(TX_PIN)].write(|w| w.dir().output());
        P0.pin_cnf[usize::from(RX_PIN)].write(|w| w.input().connect().pull().pullup());
        UART0.psel.txd.write(|w| w.bits(TX_PIN.into()));
        UART0.psel.rxd.write(|w| w.bits(RX_PIN.into()));
        UART0.baudrate.write(|w| w.baudrate().baud115200());
        UART0.enable.write(|w| w.enable().enabled());
        UART0.intenset.write(|w| w.rxdrdy().set().txdrdy().set());
        UART0.tasks_startrx.write(|w| w.bits(1));
        UART0.tasks_starttx.write(|w| w.bits(1));

        NVIC::unmask(Interrupt::RTC1);
        NVIC::unmask(Interrupt::UARTE0_UART0);
    }
    calibrate_temperature();
    follow_debug_protection();
    core.DCB.enable_trace();
    core.DWT.enable_cycle_counter();
}

/// The sensor is linear only with the factory's coefficients, which it does not load itself (erratum 66).
fn calibrate_temperature() {
    let Peripherals { FICR, TEMP, .. } = peripherals();
    macro_rules! copy {
        ($($register:ident)*) => {
            // SAFETY: each register takes the value of its namesake in the FICR.
            $(TEMP.$register.write(|w| unsafe { w.bits(FICR.temp.$register.read().bits()) });)*
        };
    }
    copy!(a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4 b5 t0 t1 t2 t3 t4);
}

/// On newer chips, the debug port opens only if both the UICR and the firmware say so. The firmware
/// follows the UICR, since a new identity would otherwise cost an erasure of the queue.
fn follow_debug_protection() {
    // The crate of registers is older than this one.
    const APPROTECT_DISABLE: *mut u32 = 0x4000_0558 as _;
    const DISABLED: u8 = 0x5a;
    if peripherals().UICR.approtect.read().bits() as u8 == DISABLED {
        // SAFETY: it is that register's value for an open port.
        unsafe { APPROTECT_DISABLE.write_volatile(DISABLED.into()) };
    }
}

/// Returns true if the watchdog caused the last reset, and forgets that.
pub fn take_watchdog_reset() -> bool {
    let reasons = &peripherals().POWER.resetreas;
    let found = reasons.read();
    // SAFETY: writing a one clears a reason.
    reasons.write(|w| unsafe { w.bits(found.bits()) });
    // The reset pin can set other reasons too (erratum 136).
    found.dog().is_detected() && !found.resetpin().is_detected()
}

pub fn feed_watchdog() {
    peripherals().WDT.rr[0].write(|w| w.rr().reload());
}

pub fn acknowledge_tick() {
    let tick = &peripherals().RTC1.events_tick;
    tick.reset();
    // The write must reach the peripheral before the handler returns.
    tick.read();
}

pub fn timer() -> u32 {
    peripherals().RTC1.counter.read().bits()
}

pub fn count() -> u32 {
    DWT::cycle_count()
}

pub fn take_received() -> Option<u8> {
    let uart = peripherals().UART0;
    (uart.events_rxdrdy.read().bits() != 0).then(|| {
        uart.events_rxdrdy.reset();
        uart.rxd.read().rxd().bits()
    })
}

/// Returns true once for each byte that has left.
pub fn take_sent() -> bool {
    let event = &peripherals().UART0.events_txdrdy;
    let is_sent = event.read().bits() != 0;
    if is_sent {
        event.reset();
    }
    is_sent
}

pub fn send(byte: u8) {
    // SAFETY: the register takes any byte.
    peripherals().UART0.txd.write(|w| unsafe { w.txd().bits(byte) });
}

/// Fills `seed` from the thermal noise generator, with its correction of bias.
pub fn fill_entropy(seed: &mut [u8; 32]) {
    let generator = peripherals().RNG;
    generator.config.write(|w| w.dercen().enabled());
    generator.events_valrdy.reset();
    generator.tasks_start.write(|w| w.tasks_start().set_bit());
    for byte in seed {
        while generator.events_valrdy.read().bits() == 0 {}
        *byte = generator.value.read().value().bits();
        generator.events_valrdy.reset();
    }
    generator.tasks_stop.write(|w| w.tasks_stop().set_bit());
}

/// Returns the die's temperature in quarters of a degree Celsius, or None if its sensor does not answer.
pub fn temperature_quarters() -> Option<i16> {
    let sensor = peripherals().TEMP;
    sensor.events_datardy.reset();
    sensor.tasks_start.write(|w| w.tasks_start().set_bit());
    let is_ready = (0..MAX_TEMPERATURE_POLLS).any(|_| sensor.events_datardy.read().bits() != 0);
    let quarters = sensor.temp.read().bits() as i16;
    sensor.tasks_stop.write(|w| w.tasks_stop().set_bit());
    is_ready.then_some(quarters)
}

/// # Safety
/// The word must be aligned, in the flash, and not in use by the program.
pub unsafe fn write_word(address: u32, word: u32) {
    peripherals().NVMC.config.write(|w| w.wen().wen());
    cortex_m::asm::dsb();
    // SAFETY: the caller's.
    unsafe { (address as *mut u32).write_volatile(word) };
    finish_flash_operation();
}

/// # Safety
/// The page must be in the flash, and not in use by the program.
pub unsafe fn erase_page(address: u32) {
    let controller = peripherals().NVMC;
    controller.config.write(|w| w.wen().een());
    // SAFETY: the caller's.
    controller.erasepage().write(|w| unsafe { w.bits(address) });
    finish_flash_operation();
}

fn finish_flash_operation() {
    let controller = peripherals().NVMC;
    cortex_m::asm::dsb();
    while controller.ready.read().ready().is_busy() {}
    controller.config.write(|w| w.wen().ren());
}
