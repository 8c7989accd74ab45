//! HQC, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "HQC-128" => hqc_128,
    "HQC-192" => hqc_192,
    "HQC-256" => hqc_256,
});
