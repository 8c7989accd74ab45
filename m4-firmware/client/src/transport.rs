//! What TLS needs of a link. Another link, such as Bluetooth, has only this to implement.

use crate::error::Error;

/// A reliable stream of bytes to the broker. Only `wait` blocks for longer than the line takes.
pub trait Transport {
    /// Starts a new stream, in place of any earlier one.
    fn open(&mut self);
    fn close(&mut self);
    /// Returns how many bytes have arrived, which may be none. Fails once the stream has ended.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Error>;
    /// Returns how many bytes it has taken, which may be none.
    fn write(&mut self, bytes: &[u8]) -> usize;
    /// Sleeps until more may be read or written, for at most a fraction of a second.
    fn wait(&mut self);
}
