//! Classic McEliece, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "Classic-McEliece-348864" => classic_mceliece_348864,
    "Classic-McEliece-348864f" => classic_mceliece_348864f,
    "Classic-McEliece-460896" => classic_mceliece_460896,
    "Classic-McEliece-460896f" => classic_mceliece_460896f,
    "Classic-McEliece-6688128" => classic_mceliece_6688128,
    "Classic-McEliece-6688128f" => classic_mceliece_6688128f,
    "Classic-McEliece-6960119" => classic_mceliece_6960119,
    "Classic-McEliece-6960119f" => classic_mceliece_6960119f,
    "Classic-McEliece-8192128" => classic_mceliece_8192128,
    "Classic-McEliece-8192128f" => classic_mceliece_8192128f,
});
