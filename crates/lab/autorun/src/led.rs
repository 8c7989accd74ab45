//! The green LED blinks the benchmark's stage: once, twice or three times, then a pause.

use std::{
    fs, io,
    path::Path,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        Arc, Weak,
    },
    thread,
    time::Duration,
};

const LED: &str = "/sys/class/leds/ACT";

/// Blinks until it is dropped.
pub struct Led(Arc<AtomicUsize>);

impl Led {
    pub fn start() -> Self {
        let count = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&count);
        thread::spawn(move || {
            blink(LED.as_ref(), &watched).map_err(|error| log::info!("cannot blink {LED}: {error}"))
        });
        Self(count)
    }

    pub fn blink(&self, times: usize) {
        self.0.store(times, Relaxed);
    }
}

fn blink(led: &Path, count: &Weak<AtomicUsize>) -> io::Result<()> {
    fs::write(led.join("trigger"), "none")?;
    while let Some(times) = count.upgrade().map(|count| count.load(Relaxed)) {
        for brightness in ["1", "0"].repeat(times) {
            fs::write(led.join("brightness"), brightness)?;
            thread::sleep(Duration::from_millis(200));
        }
        thread::sleep(Duration::from_millis(1200));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_the_led_over_and_leaves_it_dark() {
        let led = tempfile::tempdir().unwrap();
        let count = Arc::new(AtomicUsize::new(1));
        let (path, watched) = (led.path().to_owned(), Arc::downgrade(&count));
        let blinker = thread::spawn(move || blink(&path, &watched));
        while !led.path().join("brightness").exists() && !blinker.is_finished() {
            thread::yield_now();
        }
        drop(count);
        blinker.join().unwrap().unwrap();
        let read = |name| fs::read_to_string(led.path().join(name)).unwrap();
        assert_eq!([read("trigger"), read("brightness")], ["none", "0"]);
    }
}
