// textlite's side of tokenizers_bench.py. Loads a checkpoint's tokenizer, and then encodes every line of a
// file once for each line of standard input, printing what it measured as JSON.

#include <ctime>
#include <fstream>
#include <iostream>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/output_file.h"
#include "device/tokenize/tokenizer.h"
#include "tools/checkpoint/tokenizer/loader.h"

namespace {

double seconds_since(std::clock_t start) {
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void run_rounds(const std::string& folder, const std::string& text_path) {
  textlite::Reporter silent;
  const auto loaded = textlite::load_tokenizer(textlite::Checkpoint({folder}, silent));
  const std::string stored_path = text_path + ".tokenizer";
  textlite::write_file(stored_path, textlite::serialize_tokenizer(loaded.value().spec).text());
  std::vector<std::string> texts;
  std::ifstream file(text_path);
  for (std::string line; std::getline(file, line);) texts.push_back(line);

  const textlite::Tokenizer tokenizer(textlite::map_file(stored_path));
  for (std::string request; std::getline(std::cin, request);) {
    const auto load_start = std::clock();
    textlite::Tokenizer(textlite::map_file(stored_path)).encode(texts.at(0));
    const double load_seconds = seconds_since(load_start);

    const auto start = std::clock();
    int64_t id_sum = 0;
    for (const std::string& text : texts) {
      for (const int32_t id : tokenizer.encode(text, {.traces_tokens = false}).ids) id_sum += id;
    }
    std::cout << fmt::format(R"({{"seconds": {}, "load_seconds": {}, "id_sum": {}}})", seconds_since(start),
                             load_seconds, id_sum)
              << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) textlite::fail(textlite::ErrorCode::Usage, "usage: tokenizers_bench CHECKPOINT TEXTS");
  run_rounds(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
