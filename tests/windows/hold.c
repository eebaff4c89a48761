/* Holds a file open as another program would, until its standard input ends. usage: hold FILE read|write|lock
 */
#include <stdio.h>
#include <windows.h>

int wmain(int count, wchar_t** arguments) {
  if (count != 3) return 2;
  const BOOL reads = wcscmp(arguments[2], L"read") == 0;
  const BOOL locks = wcscmp(arguments[2], L"lock") == 0;
  HANDLE file = CreateFileW(arguments[1], GENERIC_READ | (reads ? 0 : GENERIC_WRITE),
                            FILE_SHARE_READ | (locks ? FILE_SHARE_WRITE : 0), NULL, OPEN_ALWAYS, 0, NULL);
  const BOOL holds = file != INVALID_HANDLE_VALUE && (!locks || LockFile(file, 0, 0, 1, 0));
  puts(holds ? "held" : "refused");
  fflush(stdout);
  getchar();
  return 0;
}
