// Ascon-AEAD128 (NIST SP 800-232) with no associated data. No branch or address depends on a
// secret.
#pragma once

#include <stdint.h>

namespace ascon {

constexpr uint8_t kKeyBytes = 16;
constexpr uint8_t kNonceBytes = 16;
constexpr uint8_t kTagBytes = 16;

// Encrypts `text` in place, and writes the tag.
void seal(const uint8_t* key, const uint8_t* nonce, uint8_t* text, uint8_t size, uint8_t* tag);

// Returns true if `tag` is that of an empty text. A node never has anything to decrypt.
bool verify(const uint8_t* key, const uint8_t* nonce, const uint8_t* tag);

}  // namespace ascon
