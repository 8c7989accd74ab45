//! What Imager's files say, before it is checked.

use crate::wifi::pre_shared_key;

#[derive(Default)]
pub struct Customisation {
    pub host_name: Option<String>,
    pub time_zone: Option<String>,
    pub ssh_keys: Vec<String>,
    pub wants_ssh_password: bool,
    pub ssid: Option<String>,
    /// Imager turns a password of a valid length into WPA2's key.
    pub psk: Option<String>,
    pub country: Option<String>,
}

impl Customisation {
    /// Takes the two letters after `marker`, if `text` has it.
    pub fn find_country(&mut self, text: &str, marker: &str) {
        let codes = text.split(marker).skip(1).filter_map(|rest| rest.get(..2));
        let code = codes.filter(|code| code.bytes().all(|byte| byte.is_ascii_uppercase())).last();
        self.country = code.map(str::to_owned).or(self.country.take());
    }

    /// Up to 1.8.1, Imager makes a key even from the empty password of an open network.
    pub fn wifi_password(&self) -> Option<String> {
        let of_no_password = pre_shared_key(self.ssid.as_ref()?, "").ok();
        self.psk.clone().filter(|psk| Some(psk) != of_no_password.as_ref())
    }
}
