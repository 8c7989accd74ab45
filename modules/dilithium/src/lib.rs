//! Dilithium, from liboqs.

pqiot_module_glue::liboqs_module!(SIG {
    "Dilithium2" => dilithium_2,
    "Dilithium3" => dilithium_3,
    "Dilithium5" => dilithium_5,
});
