//! The provider's context, which OpenSSL holds while the provider is loaded.

use crate::{
    dispatch::{Algorithms, Functions},
    group::Group,
    scheme::Scheme,
    upcalls::Core,
};

pub struct Provider {
    pub core: Core,
    /// True if it was loaded as `pqiot-liboqs`.
    pub is_liboqs: bool,
    pub groups: Vec<Group>,
    pub schemes: Vec<Scheme>,
    pub algorithms: Algorithms,
    /// The provider's own dispatch table.
    pub functions: Functions,
}
