#include "usb_port.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <system_error>

namespace {

int checked(int result, const char* what) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), what);
    return result;
}

int new_terminal(unsigned* number) {
    const int master = checked(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK), "posix_openpt");
    checked(ioctl(master, TIOCGPTN, number), "TIOCGPTN");
    return master;
}

}  // namespace

void UsbPort::plug() {
    unplug();
    unsigned number = 0;
    master_ = new_terminal(&number);
    if (number == last_number_) close(std::exchange(master_, new_terminal(&number)));
    last_number_ = number;
    checked(unlockpt(master_), "unlockpt");

    termios2 raw = {};
    raw.c_cflag = B115200 | CS8 | CREAD | CLOCAL;
    raw.c_cc[VMIN] = 1;
    checked(ioctl(master_, TCSETS2, &raw), "TCSETS2");

    const std::string path = std::format("/dev/pts/{}", number);
    slave_ = checked(open(path.c_str(), O_RDWR | O_NOCTTY), "open");
    watch_ = checked(inotify_init1(IN_NONBLOCK), "inotify_init1");
    checked(inotify_add_watch(watch_, path.c_str(), IN_OPEN | IN_CLOSE), "inotify_add_watch");
    std::filesystem::create_symlink(path, link_);
}

void UsbPort::unplug() {
    std::error_code ignored;
    if (std::filesystem::is_symlink(link_, ignored)) std::filesystem::remove(link_, ignored);
    if (master_ < 0) return;
    close(std::exchange(master_, -1));
    close(std::exchange(slave_, -1));
    close(std::exchange(watch_, -1));
    users_ = 0;
}

bool UsbPort::was_opened() {
    bool opened = false;
    for (inotify_event event; ::read(watch_, &event, sizeof event) > 0;) {
        if (event.mask & IN_OPEN) opened |= users_++ == 0;
        if (event.mask & IN_CLOSE && users_ > 0 && --users_ == 0) {
            // A real port forgets that a program wanted it alone, even if that one was killed.
            checked(ioctl(slave_, TIOCNXCL), "TIOCNXCL");
        }
    }
    return opened;
}

Bytes UsbPort::read(double baud) {
    Bytes bytes(4096);
    bytes.resize(std::max<ssize_t>(::read(master_, bytes.data(), bytes.size()), 0));
    garble_unless_at(baud, bytes);
    return bytes;
}

void UsbPort::write(Bytes bytes, double baud) {
    garble_unless_at(baud, bytes);
    write(bytes);
}

void UsbPort::write(const Bytes& bytes) {
    if (bytes.empty() || !is_open()) return;
    // A program that does not read loses bytes, as it would from a real port.
    [[maybe_unused]] const ssize_t written = ::write(master_, bytes.data(), bytes.size());
}

void UsbPort::garble_unless_at(double baud, Bytes& bytes) const {
    termios2 settings = {};
    if (bytes.empty() || ioctl(master_, TCGETS2, &settings) < 0) return;
    if (std::abs(settings.c_ospeed / baud - 1) < 0.04) return;
    std::ranges::transform(bytes, bytes.begin(), [](uint8_t byte) { return byte * 37 | 0x80; });
}
