// Runs a field of boards. Commands come on standard input, and events go to standard output.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <iomanip>
#include <limits>
#include <sstream>

#include "commands.h"

namespace {

// simavr's own logger writes to standard output.
void log_errors(avr_t*, int level, const char* format, va_list arguments) {
    if (level <= LOG_ERROR) std::vfprintf(stderr, format, arguments);
}

void handle_line(Commands& commands, const Field& field, std::string line) {
    // What is quoted back must be JSON, and a CR is how some editors end a line.
    std::ranges::replace_if(line, [](unsigned char character) { return character < ' '; }, ' ');
    if (line.find_first_not_of(' ') == std::string::npos) return;
    try {
        commands.execute(line);
        emit("done", "", field.now());
    } catch (const std::runtime_error& error) {
        std::ostringstream why;
        why << R"(,"why":)" << std::quoted(line + ": " + error.what());
        emit("refused", "", field.now(), why.str());
    }
}

void serve(Field& field) {
    Commands commands(field);
    std::string pending;
    for (;;) {
        const bool on_time = field.advance(commands.speed(), std::numeric_limits<Cycles>::max());
        pollfd input = {STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, on_time ? 2 : 0) <= 0) continue;
        char chunk[4096];
        const ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
        if (size <= 0) return handle_line(commands, field, pending);
        pending.append(chunk, size);
        for (size_t end; (end = pending.find('\n')) != std::string::npos;
             pending.erase(0, end + 1)) {
            handle_line(commands, field, pending.substr(0, end));
        }
    }
}

}  // namespace

int main(int count, char** arguments) {
    uint32_t seed = 0;
    if (count != 3 || !std::filesystem::is_directory(arguments[1]) ||
        !(std::istringstream(arguments[2]) >> seed)) {
        std::cerr << "usage: pqiot-simulator FOLDER SEED\n"
                     "Each board's serial port appears in FOLDER, which must exist.\n"
                     "The commands are in docs/field/simulator.md.\n";
        return 2;
    }
    avr_global_logger_set(log_errors);
    try {
        Field field(arguments[1], seed);
        serve(field);
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
        return 1;
    }
}
