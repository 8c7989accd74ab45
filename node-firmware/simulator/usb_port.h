// A board's USB serial port, as a pseudo-terminal behind a link.
#pragma once

#include <filesystem>

#include "common.h"

class UsbPort {
  public:
    explicit UsbPort(std::filesystem::path link) : link_(std::move(link)) {}
    UsbPort(const UsbPort&) = delete;
    UsbPort& operator=(const UsbPort&) = delete;
    ~UsbPort() { unplug(); }

    // Creates the pseudo-terminal, each time with a new number.
    void plug();
    void unplug();

    // Returns true if the port has gone from closed to open since the last call, which on a real
    // board pulses DTR.
    bool was_opened();
    bool is_open() const { return users_ > 0; }

    // `baud` is the board's. If the program uses another rate, both get garbled bytes.
    Bytes read(double baud);
    void write(Bytes bytes, double baud);
    void write(const Bytes& bytes);

  private:
    void garble_unless_at(double baud, Bytes& bytes) const;

    const std::filesystem::path link_;
    int master_ = -1, slave_ = -1, watch_ = -1;
    int users_ = 0;
    unsigned last_number_ = -1;
};
