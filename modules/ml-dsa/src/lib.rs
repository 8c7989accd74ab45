//! ML-DSA, from liboqs.

pqiot_module_glue::liboqs_module!(SIG {
    "ML-DSA-44" => ml_dsa_44,
    "ML-DSA-65" => ml_dsa_65,
    "ML-DSA-87" => ml_dsa_87,
});
