//! The form of an entry in `schema.rs`, and the macro that turns those entries into code.

use serde::Serialize;
use toml_edit::{ser::ValueSerializer, Value};

/// What is known about a setting, apart from its type and its check.
#[derive(Default)]
pub struct Definition {
    pub section: &'static str,
    pub key: &'static str,
    /// The entry's doc comment, which is also its row in the docs.
    pub doc: &'static str,
    /// The lowest and the highest value of a number.
    pub range: Option<(i64, i64)>,
    pub default: Option<Value>,
    /// What the docs show as the default, for a setting that has no fixed one.
    pub unset: Option<&'static str>,
    pub needs: Option<Needs>,
    /// If true, `pqiot config check` prints the setting only when it differs from its default.
    pub hide_default: bool,
    /// A value in TOML, which the templates show commented out.
    pub example: Option<&'static str>,
    /// Set if the gateway card's template shows the setting. The text is the comment above it.
    pub card: Option<&'static str>,
    /// Like `card`, for a site's pqiot.toml.
    pub site: Option<&'static str>,
    /// Like `card`, for gateways/NAME/pqiot.toml in a site.
    pub site_gateway: Option<&'static str>,
}

/// Another key of the same section, without which a setting is an error.
#[derive(Clone, Copy)]
pub struct Needs {
    pub key: &'static str,
    /// Ends the error message.
    pub hint: &'static str,
    /// If true, an overlay may leave `key` to the file that it is laid over.
    pub inheritable: bool,
}

/// Converts a setting's value to TOML. Returns None for `None`, which TOML cannot express.
pub fn to_toml(value: &impl Serialize) -> Option<Value> {
    value.serialize(ValueSerializer::new()).ok()
}

/// Defines `Settings`, a struct for each section, `Settings::read` and `definitions()`.
/// `schema.rs` explains the syntax.
macro_rules! settings {
    ($(
        $(#[doc = $section_doc:literal])*
        $section:ident: $Section:ident $(| $None:ident)? {$(
            $(#[doc = $doc:literal])+
            $key:ident: $Type:ty {
                $(range: $range:expr,)?
                $(check: $check:expr,)?
                $(default: $default:expr,)?
                $(unset: $unset:literal,)?
                $(needs: $needs:expr,)?
                $(hide_default: $hide_default:literal,)?
                $(example: $example:literal,)?
                $(card: $card:literal,)?
                $(site: $site:literal,)?
                $(site_gateway: $site_gateway:literal,)?
            }
        )+}
    )+) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        pub struct Settings {
            $(pub $section: settings!(@type $Section $($None)?),)+
        }

        $(
            $(#[doc = $section_doc])*
            #[derive(Debug, Clone, PartialEq, serde::Serialize)]
            pub struct $Section {
                $($(#[doc = $doc])+ pub $key: $Type,)+
            }
        )+

        impl Settings {
            /// Reads every setting. A bad value is recorded in `reader`, and counts as unset.
            pub(crate) fn read(reader: &mut Reader) -> Self {
                $(let $section = {
                    $(let $key = reader
                        .get(stringify!($section), stringify!($key), $(values::within($range))? $($check)?)
                        $(.unwrap_or($default))?;)+
                    reader.check_needs(stringify!($section));
                    settings!(@build $Section $($None)? { $($key: $Type,)+ })
                };)+
                Self { $($section,)+ }
            }
        }

        /// Returns every setting's definition, in the order of the schema.
        pub(crate) fn definitions() -> Vec<Definition> {
            vec![$($(Definition {
                section: stringify!($section),
                key: stringify!($key),
                doc: concat!($($doc),+).trim(),
                $(range: Some(((*$range.start()).into(), (*$range.end()).into())),)?
                $(default: to_toml(&{ let default: $Type = $default; default }),)?
                $(unset: Some($unset),)?
                $(needs: Some($needs),)?
                $(hide_default: $hide_default,)?
                $(example: Some($example),)?
                $(card: Some($card),)?
                $(site: Some($site),)?
                $(site_gateway: Some($site_gateway),)?
                ..Definition::default()
            },)+)+]
        }
    };

    (@type $Section:ident) => { $Section };
    (@type $Section:ident None) => { Option<$Section> };

    (@build $Section:ident { $($key:ident: $Type:ty,)+ }) => { $Section { $($key,)+ } };
    // A required setting was read as `Option<Type>`, so its `?` can end the section. Any other was
    // read as `Type`, which `from` wraps in `Some`.
    (@build $Section:ident None { $($key:ident: $Type:ty,)+ }) => {{
        let build = || Some($Section { $($key: Option::<$Type>::from($key)?,)+ });
        build()
    }};
}

pub(crate) use settings;
