//! Describes this computer, and detects emulation.

use std::{fs, path::Path};

use pqiot_runs::Machine;

/// A line from /proc or /sys; none if it is missing or empty.
pub fn read(path: impl AsRef<Path>) -> Option<String> {
    let text = fs::read_to_string(path).ok()?.replace('\0', " ");
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn field(path: &str, name: &str, separator: char) -> Option<String> {
    let text = read(path)?;
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    let (_, value) = fields.find(|(key, _)| key.trim() == name)?;
    Some(value.trim().trim_matches('"').to_owned())
}

fn cpuinfo(name: &str) -> Option<String> {
    field("/proc/cpuinfo", name, ':')
}

fn has_flag(list: &str, flag: &str) -> bool {
    cpuinfo(list).is_some_and(|flags| flags.split(' ').any(|present| present == flag))
}

pub fn describe() -> Machine {
    let compatible = read("/sys/firmware/devicetree/base/compatible").unwrap_or_default();
    let hints = EmulationHints {
        program_architecture: std::env::consts::ARCH,
        kernel_architecture: read("/proc/sys/kernel/arch"),
        compatible: &compatible,
        has_arm_aes: has_flag("Features", "aes"),
        hypervisor: hypervisor(),
    };
    Machine {
        board: read("/sys/firmware/devicetree/base/model")
            .or_else(|| read("/sys/class/dmi/id/product_name")),
        cpu: cpuinfo("model name").or_else(arm_core),
        architecture: std::env::consts::ARCH.to_owned(),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        kernel: rustix::system::uname().release().to_string_lossy().into_owned(),
        os: pqiot_os::os_release("/".as_ref(), "PRETTY_NAME"),
        image: pqiot_os::image_build(),
        emulation: hints.emulation().map(str::to_owned),
        virtual_machine: has_flag("flags", "hypervisor"),
    }
}

fn arm_core() -> Option<String> {
    Some(match (&*cpuinfo("CPU implementer")?, &*cpuinfo("CPU part")?) {
        ("0x41", "0xd03") => "Cortex-A53".to_owned(),
        ("0x41", "0xd08") => "Cortex-A72".to_owned(),
        (implementer, part) => format!("implementer {implementer}, part {part}"),
    })
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, unused_unsafe)] // newer Rust calls it safe
fn hypervisor() -> String {
    // SAFETY: every x86-64 processor has CPUID.
    let id = unsafe { std::arch::x86_64::__cpuid(0x4000_0000) };
    String::from_utf8_lossy([id.ebx, id.ecx, id.edx].map(u32::to_le_bytes).as_flattened())
        .into_owned()
}

#[cfg(not(target_arch = "x86_64"))]
fn hypervisor() -> String {
    String::new()
}

struct EmulationHints<'a> {
    program_architecture: &'a str,
    kernel_architecture: Option<String>,
    compatible: &'a str,
    has_arm_aes: bool,
    hypervisor: String,
}

impl EmulationHints<'_> {
    fn emulation(&self) -> Option<&'static str> {
        let is_pi_3_or_4 =
            ["brcm,bcm2837", "brcm,bcm2711"].iter().any(|chip| self.compatible.contains(chip));
        if self
            .kernel_architecture
            .as_ref()
            .is_some_and(|kernel| kernel != self.program_architecture)
        {
            Some("the kernel is for another processor than the program")
        } else if self.hypervisor.starts_with("TCG") {
            Some("the processor names QEMU's TCG as its hypervisor")
        } else if is_pi_3_or_4 && self.has_arm_aes {
            // Nothing else tells QEMU's raspi3b from the board: it boots the same device tree.
            Some("the processor has AES instructions, which a real Raspberry Pi 3 or 4 has not")
        } else if self.compatible.contains("linux,dummy-virt") {
            Some("the board is QEMU's virt, with or without acceleration")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_pi_is_told_from_qemus() {
        let pi = |has_arm_aes| EmulationHints {
            program_architecture: "aarch64",
            kernel_architecture: Some("aarch64".to_owned()),
            compatible: "raspberrypi,3-model-b-plus brcm,bcm2837",
            has_arm_aes,
            hypervisor: String::new(),
        };
        assert_eq!(pi(false).emulation(), None);
        assert!(pi(true).emulation().is_some());
        let pi_5 = EmulationHints { compatible: "raspberrypi,5-model-b brcm,bcm2712", ..pi(true) };
        assert_eq!(pi_5.emulation(), None);
        let user_mode = EmulationHints {
            kernel_architecture: Some("x86_64".to_owned()),
            compatible: "",
            ..pi(true)
        };
        assert!(user_mode.emulation().is_some());
    }
}
