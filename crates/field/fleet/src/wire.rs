//! A roster or a report as it goes through the broker: JSON in a zlib stream.

use anyhow::{Context, Result};
use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib_with_limit};
use serde::{de::DeserializeOwned, Serialize};

const COMPRESSION_LEVEL: u8 = 6;
const MAX_INFLATED_BYTES: usize = 32 << 20;

pub fn encode(content: &impl Serialize) -> Result<Vec<u8>> {
    Ok(compress_to_vec_zlib(&serde_json::to_vec(content)?, COMPRESSION_LEVEL))
}

pub fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    let json = decompress_to_vec_zlib_with_limit(payload, MAX_INFLATED_BYTES).ok();
    Ok(serde_json::from_slice(&json.context("it is no zlib stream of up to 32 MiB")?)?)
}
