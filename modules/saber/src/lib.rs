//! Saber, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_saber {
    "LightSaber" => LIGHTSABER [avx2, neon],
    "Saber" => SABER [avx2, neon],
    "FireSaber" => FIRESABER [avx2, neon],
});
