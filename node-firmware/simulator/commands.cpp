#include "commands.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <thread>

namespace {

const std::string kOptiboot = std::string(BOOTLOADERS) + "/optiboot.hex";
const std::string kOldBootloader = std::string(BOOTLOADERS) + "/old.hex";
constexpr double kMaxSpeed = 1e6;

}  // namespace

class Commands::Words {
  public:
    explicit Words(const std::string& line) : stream_(line) {}

    bool any_left() { return !(stream_ >> std::ws).eof(); }

    std::string text() {
        std::string word;
        if (!(stream_ >> std::quoted(word))) throw std::runtime_error("a word is missing");
        return word;
    }

    double number(double min, double max) {
        double value = 0;
        if (!(stream_ >> value) || value < min || value > max) {
            throw std::runtime_error(std::format("expected a number from {} to {}", min, max));
        }
        return value;
    }

    int tenths(double min, double max) { return std::lround(10 * number(min, max)); }

    Bytes hex(size_t max) {
        const std::string word = text();
        if (word.size() % 2 || word.size() > 2 * max ||
            word.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
            throw std::runtime_error(std::format("expected up to {} bytes in hexadecimal", max));
        }
        Bytes bytes;
        for (size_t at = 0; at < word.size(); at += 2) {
            bytes.push_back(std::stoi(word.substr(at, 2), nullptr, 16));
        }
        return bytes;
    }

    template <typename T>
    T one_of(const std::map<std::string, T>& choices) {
        const auto chosen = choices.find(text());
        if (chosen != choices.end()) return chosen->second;
        std::string names;
        for (const auto& [name, value] : choices) names += " " + name;
        throw std::runtime_error("expected one of:" + names);
    }

    bool is_on() { return one_of<bool>({{"on", true}, {"off", false}}); }

  private:
    std::istringstream stream_;
};

void Commands::execute(const std::string& line) {
    Words words(line);
    const std::string verb = words.text();
    if (verb == "board") {
        const std::string name = words.text();
        const auto bootloader = words.one_of<std::string>(
            {{"uno", kOptiboot}, {"nano", kOptiboot}, {"nano-old", kOldBootloader}});
        Board& board = field_.add_board(name, bootloader);
        if (words.any_left()) board.load_hex(words.text());
    } else if (verb == "speed") {
        speed_ = words.number(0, kMaxSpeed);
    } else if (verb == "run") {
        run(words.number(0, 1e7) * kSecond);
    } else if (verb == "loss") {
        field_.air.set_loss(words.number(0, 1));
    } else if (verb == "inject") {
        const double khz = words.number(290e3, 1020e3);
        const Cycles now = field_.now();
        field_.air.send({"", now, now + 2 * kMillisecond, khz, 0, 40, {}, words.hex(64)});
    } else {
        execute_for_board(verb, words);
    }
    if (words.any_left()) throw std::runtime_error("there are words left over");
}

void Commands::execute_for_board(const std::string& verb, Words& words) {
    using Fault = Dht22::Fault;
    const auto board = [&]() -> Board& { return field_.board(words.text()); };
    if (verb == "climate") {
        Dht22& sensor = board().sensor;
        sensor.climate = {words.tenths(-3000, 3000), words.tenths(0, 6000)};
        sensor.max_drift = words.any_left() ? words.tenths(0, 100) : 0;
    } else if (verb == "encoding") {
        Dht22& sensor = board().sensor;
        sensor.twos_complement =
            words.one_of<bool>({{"sign-and-magnitude", false}, {"twos-complement", true}});
    } else if (verb == "fault") {
        Dht22& sensor = board().sensor;
        sensor.fault = words.one_of<Fault>({{"none", Fault::kNone},
                                            {"absent", Fault::kAbsent},
                                            {"cut-short", Fault::kCutShort},
                                            {"checksum", Fault::kChecksum}});
    } else if (verb == "supply") {
        board().set_supply(words.number(1800, 5500));
    } else if (verb == "watchdog") {
        Board& target = board();
        target.watchdog_period_ratio = words.number(0.5, 1.9);
    } else if (verb == "power") {
        board().set_powered(words.is_on());
    } else if (verb == "radio") {
        board().radio.set_powered(words.is_on(), field_.now());
    } else if (verb == "reset") {
        board().press_reset();
    } else if (verb == "hang") {
        board().hang();
    } else if (verb == "plug") {
        Board& target = board();
        target.port.plug();
        target.set_powered(true);
    } else if (verb == "unplug") {
        Board& target = board();
        target.port.unplug();
        target.set_powered(false);
    } else if (verb == "noise") {
        UsbPort& port = board().port;
        Bytes noise(words.number(1, 4096));
        std::ranges::generate(noise, std::ref(field_.random));
        port.write(noise);
    } else if (verb == "eeprom") {
        Eeprom& eeprom = board().eeprom;
        std::ranges::copy(words.hex(Eeprom::kBytes), eeprom.cells.begin());
    } else if (verb == "tear") {
        Eeprom& eeprom = board().eeprom;
        eeprom.writes_until_cut = words.number(0, 1e6);
    } else if (verb == "wear") {
        board().eeprom.worn.insert(words.number(0, Eeprom::kBytes - 1));
    } else if (verb == "report") {
        board().report();
    } else {
        throw std::runtime_error("there is no such command");
    }
}

void Commands::run(Cycles duration) {
    const Cycles end = field_.now() + duration / kMillisecond * kMillisecond;
    while (field_.now() < end) {
        if (field_.advance(kMaxSpeed, end))
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}
