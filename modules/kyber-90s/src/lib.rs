//! Kyber-90s, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_kyber {
    "Kyber512-90s" => KYBER51290S [avx2],
    "Kyber768-90s" => KYBER76890S [avx2],
    "Kyber1024-90s" => KYBER102490S [avx2],
});
