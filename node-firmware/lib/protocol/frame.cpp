#include "frame.h"

#include <string.h>

namespace frame {
namespace {

constexpr uint8_t kVersion = 1;
constexpr uint8_t kAcknowledgement = 0x80;

static_assert(sizeof(Header) == ascon::kNonceBytes, "the header is the nonce");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structures go out as they are");

}  // namespace

Reading seal(const Sender& sender, uint32_t epoch, uint32_t counter, uint32_t sequence,
             const Report& report) {
    const uint8_t id = counter;
    Reading reading = {
        {sender.network, sender.address, id, kVersion, epoch, counter, sequence}, {}, {}};
    memcpy(reading.sealed, &report, sizeof report);
    ascon::seal(sender.key, reinterpret_cast<const uint8_t*>(&reading.header), reading.sealed,
                sizeof report, reading.tag);
    return reading;
}

bool acknowledges(const Sender& sender, const Header& sent, const uint8_t* received, uint8_t size) {
    Header header;
    if (size != sizeof header + ascon::kTagBytes) return false;
    memcpy(&header, received, sizeof header);
    return header.to == sender.address && header.from == sender.network &&
           header.flags == (kAcknowledgement | kVersion) && header.epoch == sent.epoch &&
           header.sequence == sent.sequence &&
           ascon::verify(sender.key, received, received + sizeof header);
}

}  // namespace frame
