//! ML-KEM, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "ML-KEM-512" => ml_kem_512,
    "ML-KEM-768" => ml_kem_768,
    "ML-KEM-1024" => ml_kem_1024,
});
