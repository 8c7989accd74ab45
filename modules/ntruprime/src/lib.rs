//! NTRU Prime, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_ntruprime {
    "ntrulpr653" => NTRULPR653 [avx2],
    "ntrulpr761" => NTRULPR761 [avx2],
    "ntrulpr857" => NTRULPR857 [avx2],
    "ntrulpr953" => NTRULPR953 [avx2],
    "ntrulpr1013" => NTRULPR1013 [avx2],
    "ntrulpr1277" => NTRULPR1277 [avx2],
    "sntrup653" => SNTRUP653 [avx2],
    "sntrup761" => SNTRUP761 [avx2],
    "sntrup857" => SNTRUP857 [avx2],
    "sntrup953" => SNTRUP953 [avx2],
    "sntrup1013" => SNTRUP1013 [avx2],
    "sntrup1277" => SNTRUP1277 [avx2],
});
