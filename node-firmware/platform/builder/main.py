"""Tells PlatformIO how to make firmware.hex with the avr-gcc that is on the PATH."""

from SCons.Script import Default, DefaultEnvironment  # type: ignore[import-not-found]

env = DefaultEnvironment()
target = ["-mmcu=atmega328p", "-Os", "-flto"]
env.Replace(
    AR="avr-gcc-ar",
    CC="avr-gcc",
    CXX="avr-g++",
    RANLIB="avr-gcc-ranlib",
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
)
env.Append(
    CCFLAGS=[*target, "-Werror", "-ffunction-sections", "-fdata-sections"],
    CXXFLAGS=["-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"],
    CPPDEFINES=[("F_CPU", "16000000L")],
    LINKFLAGS=[*target, "-Wl,--gc-sections"],
)

program = env.BuildProgram()
Default(env.Command("$BUILD_DIR/firmware.hex", program, "avr-objcopy -O ihex $SOURCE $TARGET"))
