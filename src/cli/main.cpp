#include "cli/command_line.h"

int main(int count, char** arguments) {
  return textlite::cli::run_program({arguments + 1, arguments + count});
}
