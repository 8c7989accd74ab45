//! SPHINCS+, from liboqs.

pqiot_module_glue::liboqs_module!(SIG {
    "SPHINCS+-SHA2-128f-simple" => sphincs_sha2_128f_simple,
    "SPHINCS+-SHA2-128s-simple" => sphincs_sha2_128s_simple,
    "SPHINCS+-SHA2-192f-simple" => sphincs_sha2_192f_simple,
    "SPHINCS+-SHA2-192s-simple" => sphincs_sha2_192s_simple,
    "SPHINCS+-SHA2-256f-simple" => sphincs_sha2_256f_simple,
    "SPHINCS+-SHA2-256s-simple" => sphincs_sha2_256s_simple,
    "SPHINCS+-SHAKE-128f-simple" => sphincs_shake_128f_simple,
    "SPHINCS+-SHAKE-128s-simple" => sphincs_shake_128s_simple,
    "SPHINCS+-SHAKE-192f-simple" => sphincs_shake_192f_simple,
    "SPHINCS+-SHAKE-192s-simple" => sphincs_shake_192s_simple,
    "SPHINCS+-SHAKE-256f-simple" => sphincs_shake_256f_simple,
    "SPHINCS+-SHAKE-256s-simple" => sphincs_shake_256s_simple,
});
