//! Kyber, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "Kyber512" => kyber_512,
    "Kyber768" => kyber_768,
    "Kyber1024" => kyber_1024,
});
