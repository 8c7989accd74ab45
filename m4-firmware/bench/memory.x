/* The benchmark takes the chip's whole RAM. It stays clear of a node's queue in the flash. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  STACK : ORIGIN = 0x20000000, LENGTH = 136K
  RAM   : ORIGIN = ORIGIN(STACK) + LENGTH(STACK), LENGTH = 256K - LENGTH(STACK)
}

_stack_end = ORIGIN(STACK);
_stack_start = ORIGIN(STACK) + LENGTH(STACK);

/* Each algorithm's code and constants lie together, in the order of KEMS and SIGNATURES in src/algorithms.rs. */
SECTIONS
{
  .algorithms ORIGIN(FLASH) + 0x400 :
  {
    _start_0 = .; *libml-kem-512_clean.a:*(.text* .rodata*)
    _start_1 = .; *libml-kem-768_clean.a:*(.text* .rodata*)
    _start_2 = .; *libml-kem-1024_clean.a:*(.text* .rodata*)
    _start_3 = .; *libml-dsa-44_clean.a:*(.text* .rodata*)
    _start_4 = .; *libml-dsa-65_clean.a:*(.text* .rodata*)
    _start_5 = .; *libml-dsa-87_clean.a:*(.text* .rodata*)
    _start_6 = .; *libfalcon-512_clean.a:*(.text* .rodata*)
    _start_7 = .; *libfalcon-1024_clean.a:*(.text* .rodata*)
    _end = .;
    . = ALIGN(4);
    ALGORITHM_BOUNDS = .;
    LONG(_start_0) LONG(_start_1) LONG(_start_2) LONG(_start_3) LONG(_start_4) LONG(_start_5) LONG(_start_6) LONG(_start_7) LONG(_end)
    . = ALIGN(64);
  } > FLASH
}

_stext = ADDR(.algorithms) + SIZEOF(.algorithms);
