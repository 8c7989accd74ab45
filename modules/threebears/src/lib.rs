//! ThreeBears, from PQClean.

pqiot_module_glue::pqclean_module!(pqcrypto_threebears {
    "BabyBear" => BABYBEAR [],
    "MamaBear" => MAMABEAR [],
    "PapaBear" => PAPABEAR [],
    "BabyBearEphem" => BABYBEAREPHEM [],
    "MamaBearEphem" => MAMABEAREPHEM [],
    "PapaBearEphem" => PAPABEAREPHEM [],
});
