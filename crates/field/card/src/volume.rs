//! A boot partition's files, whether it is mounted or inside an image file.

use anyhow::Result;
use pqiot_device::keys::Device;

/// A name has at most one folder in it. What is replaced or removed is overwritten with zeros.
pub trait Volume {
    fn exists(&self, name: &str) -> bool;
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    fn write(&self, name: &str, content: &[u8]) -> Result<()>;
    fn remove(&self, name: &str) -> Result<()>;

    /// Returns the kind of device that this volume boots, or None if it has no bootloader.
    fn device(&self) -> Option<Device> {
        [("u-boot.bin", Device::Gateway), ("EFI/BOOT", Device::Broker)]
            .into_iter()
            .find_map(|(name, device)| self.exists(name).then_some(device))
    }
}
