//! Passwords, which no output may show.

use std::fmt;

use serde::{Serialize, Serializer};

/// What a device leaves in place of a password that it has moved off the card.
pub const MOVED: &str = "(kept on the device)";
const MASK: &str = "********";

/// A password. It is masked when it is debugged or serialized.
#[derive(Clone, PartialEq)]
pub struct Secret(pub(crate) String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Returns true if this is the placeholder for a password that the device has moved.
    pub fn is_moved(&self) -> bool {
        self.0 == MOVED
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}
