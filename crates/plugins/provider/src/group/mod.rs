//! KEMs as TLS 1.3 groups.

pub mod kem;
mod key;
pub mod keymgmt;

use std::ffi::CString;

use pqiot_catalogue::Algorithm;

use crate::abi::{security_bits, Callback, Param};

pub struct Group {
    algorithm: &'static Algorithm,
    pub name: CString,
    code_point: u32,
}

impl Group {
    pub fn new(algorithm: &'static Algorithm) -> Option<Self> {
        let group = algorithm.tls_group()?;
        Some(Self {
            algorithm,
            name: CString::new(group.name).ok()?,
            code_point: group.code_point.into(),
        })
    }

    pub fn report_capability(&self, callback: Callback) -> bool {
        let security_bits = security_bits(self.algorithm);
        callback.call(
            &[
                Param::text(c"tls-group-name", &self.name),
                Param::text(c"tls-group-name-internal", &self.name),
                Param::text(c"tls-group-alg", &self.name),
                Param::unsigned(c"tls-group-id", &self.code_point),
                Param::unsigned(c"tls-group-sec-bits", &security_bits),
                Param::unsigned(c"tls-group-is-kem", &1),
            ],
            &Param::ONLY_TLS_1_3,
        )
    }
}
