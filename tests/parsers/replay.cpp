// `replay_parser PARSER FILE...` gives a parser each file, and then some damaged copies of it, as its fuzzer would.
// It prints the names of the files that were accepted as they are, and fails if anything is found.

#include <fmt/core.h>

#include <map>
#include <random>

#include "parsers/parsers.h"
#include "support/mapped_file.h"

namespace {

using Parser = bool (*)(std::string_view);

void try_damaged_copies(Parser parser, std::string_view original) {
  constexpr int copies = 30;
  std::minstd_rand random(original.size());
  for (int copy = 0; copy < copies && !original.empty(); ++copy) {
    std::string damaged(original);
    damaged[random() % damaged.size()] = original[random() % original.size()];
    if (copy % 3 == 0) damaged.resize(random() % damaged.size());
    parser(damaged);
  }
}

}  // namespace

int main(int count, char** arguments) {
  using namespace heddle::parsers;
  const std::map<std::string_view, Parser> parsers = {{"ptx", ptx},
                                                      {"ir", ir},
                                                      {"code_object", code_object},
                                                      {"finished_code", finished_code},
                                                      {"npy", npy},
                                                      {"program_binary", program_binary}};
  for (int index = 2; index < count; ++index) {
    try {
      const Parser parser = parsers.at(arguments[1]);
      const heddle::MappedFile file(arguments[index]);
      if (parser(file.bytes())) fmt::print("{}\n", arguments[index]);
      try_damaged_copies(parser, file.bytes());
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", arguments[index], error.what());
      return 1;
    }
  }
}
