//! Enums that are written as words.

/// Declares an enum that files, flags and messages all spell the same way.
macro_rules! keyword {
    ($(#[$meta:meta])* $name:ident { $($variants:tt)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        $(#[$meta])*
        pub enum $name { $($variants)* }
    };
}

pub(crate) use keyword;
