/* PQClean includes glibc's header of this name. Newlib has it in sys/. */
#include <sys/features.h>
