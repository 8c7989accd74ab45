//! The `scenario` column: how something was measured and, where PKIs are compared, under which.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::keyword::keyword;

keyword!(Method {
    /// pqiot's own method.
    Default,
    /// As in Septien-Hernandez et al. (2022): synchronous connect, defaults, the whole conversation.
    AsPublished,
    /// A connection that resumes the one before it.
    Resumed,
    /// A connection that publishes 12 bytes and awaits the acknowledgement.
    Transfer,
    /// A connection whose two ends take ML-KEM and ML-DSA from liboqs.
    Liboqs,
    /// Encrypting 59 bytes with a KEM and an AEAD.
    KemAead,
    /// Repeating an operation while a sensor reads the board's power.
    Energy,
});

/// Written `METHOD`, or `METHOD:CA/SERVER[/CLIENT]`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Scenario {
    /// None stands for the run's own PKI.
    pub pki: Option<String>,
    pub method: Method,
}

impl Scenario {
    pub const DEFAULT: Self = Self::of(Method::Default);

    pub const fn of(method: Method) -> Self {
        Self { pki: None, method }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.method)?;
        self.pki.as_ref().map_or(Ok(()), |pki| write!(f, ":{pki}"))
    }
}

impl From<Scenario> for String {
    fn from(scenario: Scenario) -> Self {
        scenario.to_string()
    }
}

impl TryFrom<String> for Scenario {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (method, pki) = text.split_once(':').map_or((&*text, None), |(a, b)| (a, Some(b)));
        let method = Method::from_str(method).map_err(|_| format!("{text:?} is no scenario"))?;
        Ok(Self { pki: pki.map(str::to_owned), method })
    }
}
