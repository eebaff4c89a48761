#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "device/base/reporter.h"
#include "tools/io/option_checks.h"

// A command is one file, which needs no mention anywhere else. Python's keywords go through its flags too.
//
//   class Greet final : public Command {
//     void declare(Flags& flags) override { flags.add("NAME", name_, "Whom to greet").required(); }
//     void run(Reporter&) override { print_line("Hello, " + name_); }
//     std::string name_;
//   };
//   const Registration<Greet> kGreet({"greet", "Say hello", "textlite greet Ada"});

namespace textlite::io {
struct ReadOptions;
}  // namespace textlite::io

namespace textlite::cli {

/// A declared flag or positional argument.
struct Flag {
  enum class Kind { Switch, One, Many };
  enum class ValueType { Text, Integer, Number };

  void required() { is_required = true; }
  /// Left out of the help.
  void hidden() { heading.clear(); }

  std::string names;
  std::string help;
  Kind kind = Kind::One;
  ValueType type = ValueType::Text;
  /// Takes a value as it was typed. Throws an Error for one that it cannot use.
  std::function<void(const std::string&)> store;
  /// What the help calls the value: FILE, N.
  std::string value;
  /// The one that it stands under in the help.
  std::string heading;
  /// For the help: the only values that `store` accepts.
  std::vector<std::string> allowed;
  bool is_required = false;
  bool was_given = false;
};

/// These throw ErrorCode::Usage.
int64_t parse_integer(const std::string& text, int64_t lowest, int64_t highest);
double parse_number(const std::string& text);
size_t parse_choice(const std::string& text, const std::vector<std::string>& names);

/// A command's flags. `names` is "MODEL" for a positional argument, or "-m,--model FILE" with any number of
/// aliases and, if need be, what the help calls the value. They are spelt with hyphens: users may type
/// underscores too. A target keeps its value unless the flag is given.
class Flags {
 public:
  static constexpr const char* kUsualHeading = "Options";

  /// The flags that follow stand under this heading in the help.
  void start_group(const char* heading) { heading_ = heading; }
  /// For a bool (a switch), a std::string, a number, a std::optional of either, or a std::vector<std::string>
  /// (a flag that repeats, or the remaining positional arguments).
  template <typename T>
  Flag& add(const std::string& names, T& target, const std::string& help) {
    using Value = typename decltype(std::optional(target))::value_type;
    const auto store = [&target]([[maybe_unused]] const std::string& text) {
      if constexpr (std::is_same_v<T, bool>) {
        target = true;
      } else if constexpr (std::is_integral_v<Value>) {
        using Limits = std::numeric_limits<Value>;
        target = parse_integer(text, Limits::min(), std::min<uint64_t>(Limits::max(), INT64_MAX));
      } else if constexpr (std::is_floating_point_v<Value>) {
        target = parse_number(text);
      } else if constexpr (std::is_same_v<Value, std::string>) {
        target = text;
      } else {
        target.push_back(text);
      }
    };
    Flag& flag = add_parsed(names, store, help);
    if (std::is_same_v<T, bool>) flag.kind = Flag::Kind::Switch;
    if (std::is_same_v<T, std::vector<std::string>>) flag.kind = Flag::Kind::Many;
    if (std::is_integral_v<Value>) flag.type = Flag::ValueType::Integer;
    if (std::is_floating_point_v<Value>) flag.type = Flag::ValueType::Number;
    return flag;
  }

  /// For a value of any other type. An Error from `store` is wrong usage, and gains the flag's name.
  Flag& add_parsed(const std::string& names, std::function<void(const std::string&)> store, std::string help);

  /// For a value that is picked by name.
  template <typename Target, typename T, size_t kCount>
  Flag& add_choice(const char* names, Target& target, const io::Choice<T> (&choices)[kCount],
                   const char* help) {
    std::vector<std::string> allowed;
    for (const io::Choice<T>& choice : choices) allowed.emplace_back(choice.name);
    const auto store = [&, allowed](const std::string& name) {
      target = choices[parse_choice(name, allowed)].value;
    };
    Flag& flag = add_parsed(names, store, help);
    flag.allowed = std::move(allowed);
    return flag;
  }

  /// For a flag of Optimum's that has no meaning here. `advice` says what to do instead.
  Flag& add_refused(const char* name, const char* advice);

  /// `--json`.
  void add_json(bool& json) { add("--json", json, "Print one JSON object a line"); }
  /// `--threads`. Sets `threads` to the available cores, which is the default.
  void add_threads(int& threads);
  /// `--threads` for a command that needs only one, so that a script may give it to every command.
  void accept_threads();

  const std::vector<std::unique_ptr<Flag>>& all() const { return flags_; }

  /// Where the command keeps how to read its data files, if it reads any.
  io::ReadOptions* read_options = nullptr;

 private:
  std::vector<std::unique_ptr<Flag>> flags_;
  const char* heading_ = kUsualHeading;
};

class Command {
 public:
  virtual ~Command() = default;
  /// `flags` lasts until `run` has returned.
  virtual void declare(Flags& flags) = 0;
  /// Prints through cli/output.h. An Error ends the program with status 1, or 2 for ErrorCode::Usage.
  virtual void run(Reporter& reporter) = 0;

 protected:
  bool json_ = false;
};

struct CommandInfo {
  const char* name;
  /// One short line, for the list of commands.
  const char* summary;
  /// Whole command lines, separated by newlines. They open the help.
  const char* examples;
  std::unique_ptr<Command> (*create)() = nullptr;
};

std::vector<CommandInfo>& registered_commands();

template <typename CommandType>
struct Registration {
  explicit Registration(CommandInfo info) {
    info.create = []() -> std::unique_ptr<Command> { return std::make_unique<CommandType>(); };
    registered_commands().push_back(info);
  }
};

/// Throws ErrorCode::Usage if there is none of that name.
const CommandInfo& find_command(const std::string& name);

/// Parses the arguments after the program's name, and runs the command or prints the help.
void run_command_line(std::vector<std::string> arguments, Reporter& reporter);

/// The same as a whole program, which returns its exit status. It expects to own the process: it prints, and
/// sets how signals are handled.
int run_program(std::vector<std::string> arguments);

}  // namespace textlite::cli
