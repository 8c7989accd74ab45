/* The node's share of the chip's 1 MiB of flash and 256 KiB of RAM. The heap is what the statics leave of RAM. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  STACK : ORIGIN = 0x20000000, LENGTH = 104K
  RAM   : ORIGIN = ORIGIN(STACK) + LENGTH(STACK), LENGTH = 88K
}

_stack_end = ORIGIN(STACK);
_stack_start = ORIGIN(STACK) + LENGTH(STACK);
