//! SIKE, from liboqs 0.7.1. It is broken, and is here only to be measured.

// With no CPU features its Keccak stays in plain C, so that one label fits every processor.
pqiot_module_glue::liboqs_module!(KEM {
    "SIKE-p434" => sike_p434,
    "SIKE-p503" => sike_p503,
    "SIKE-p610" => sike_p610,
    "SIKE-p751" => sike_p751,
    "SIKE-p434-compressed" => sike_p434_compressed,
    "SIKE-p503-compressed" => sike_p503_compressed,
    "SIKE-p610-compressed" => sike_p610_compressed,
    "SIKE-p751-compressed" => sike_p751_compressed,
} cpu_features: 0);
