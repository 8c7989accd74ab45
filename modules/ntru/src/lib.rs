//! NTRU, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_ntru {
    "NTRU-HPS-2048-509" => NTRUHPS2048509 [avx2],
    "NTRU-HPS-2048-677" => NTRUHPS2048677 [avx2],
    "NTRU-HPS-4096-821" => NTRUHPS4096821 [avx2],
    "NTRU-HPS-4096-1229" => NTRUHPS40961229 [],
    "NTRU-HRSS-701" => NTRUHRSS701 [avx2],
    "NTRU-HRSS-1373" => NTRUHRSS1373 [],
});
