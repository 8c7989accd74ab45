//! NewHope, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_newhope {
    "NewHope-512-CCA" => NEWHOPE512CCA [],
    "NewHope-1024-CCA" => NEWHOPE1024CCA [],
    "NewHope-512-CPA" => NEWHOPE512CPA [],
    "NewHope-1024-CPA" => NEWHOPE1024CPA [],
});
