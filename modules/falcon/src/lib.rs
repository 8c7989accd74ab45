//! Falcon, from liboqs.

pqiot_module_glue::liboqs_module!(SIG {
    "Falcon-512" => falcon_512,
    "Falcon-1024" => falcon_1024,
    "Falcon-padded-512" => falcon_padded_512,
    "Falcon-padded-1024" => falcon_padded_1024,
});
