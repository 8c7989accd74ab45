/* The interface between pqiot and a module: a shared object with one family of algorithms.
 *
 * A module exports pqiot_module_2 and nothing else, so that two families can never mix their
 * symbols. The number changes whenever this file's types do. interface/src/lib.rs is the same
 * in Rust. */
#ifndef PQIOT_MODULE_H
#define PQIOT_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PQIOT_CPU_ADX (1u << 0)
#define PQIOT_CPU_AES (1u << 1)
#define PQIOT_CPU_AVX (1u << 2)
#define PQIOT_CPU_AVX2 (1u << 3)
#define PQIOT_CPU_BMI1 (1u << 4)
#define PQIOT_CPU_BMI2 (1u << 5)
#define PQIOT_CPU_PCLMULQDQ (1u << 6)
#define PQIOT_CPU_POPCNT (1u << 7)
#define PQIOT_CPU_ARM_AES (1u << 8)
#define PQIOT_CPU_ARM_SHA2 (1u << 9)
#define PQIOT_CPU_ARM_NEON (1u << 10)

struct pqiot_host {
    /* The module's only source of randomness. It keeps the first one that it is given. */
    void (*random_bytes)(uint8_t* out, size_t length);
    /* The PQIOT_CPU_ features that the module may use. It detects none by itself. */
    uint32_t cpu_features;
};

/* One parameter set. Each function returns 0 on success. A KEM leaves sign and verify null, and
 * a signature scheme encaps and decaps. */
struct pqiot_routines {
    size_t public_key_bytes;
    size_t secret_key_bytes;
    size_t output_bytes;        /* the ciphertext, or the longest signature */
    size_t shared_secret_bytes; /* 0 for a signature scheme */
    int (*keypair)(uint8_t* public_key, uint8_t* secret_key);
    int (*encaps)(uint8_t* ciphertext, uint8_t* shared_secret, const uint8_t* public_key);
    int (*decaps)(uint8_t* shared_secret, const uint8_t* ciphertext, const uint8_t* secret_key);
    int (*sign)(uint8_t* signature, size_t* signature_bytes, const uint8_t* message,
                size_t message_bytes, const uint8_t* secret_key);
    int (*verify)(const uint8_t* message, size_t message_bytes, const uint8_t* signature,
                  size_t signature_bytes, const uint8_t* public_key);
};

/* Fills in `routines` for the algorithm that the catalogue calls `name`, or returns false if the
 * module lacks it. `code_path` ("portable", "avx2", "neon", ...) chooses among separate builds. A
 * library that chooses for itself goes by cpu_features, which lead it to that same path. */
bool pqiot_module_2(const struct pqiot_host* host, const char* name, const char* code_path,
                    struct pqiot_routines* routines);

#endif
