/* Put before a POSIX program, so that the descriptors that it gives to textlite are HANDLEs. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static int opened;
#define open(path, flags) (int)_get_osfhandle(opened = _open(path, flags))
#define close(handle) _close(opened)
