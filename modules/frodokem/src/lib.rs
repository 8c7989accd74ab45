//! FrodoKEM, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "FrodoKEM-640-AES" => frodokem_640_aes,
    "FrodoKEM-640-SHAKE" => frodokem_640_shake,
    "FrodoKEM-976-AES" => frodokem_976_aes,
    "FrodoKEM-976-SHAKE" => frodokem_976_shake,
    "FrodoKEM-1344-AES" => frodokem_1344_aes,
    "FrodoKEM-1344-SHAKE" => frodokem_1344_shake,
});
