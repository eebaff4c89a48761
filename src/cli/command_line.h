#pragma once

#include <cstdint>
#include <functional>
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

/// A declared flag or positional argument. Its modifiers chain.
struct Flag {
  enum class Kind { Switch, One, Many };
  enum class ValueType { Text, Integer, Number };

  /// Takes a value as it was typed. Throws an Error for one that it cannot use.
  void assign(const std::string& text);

  Flag& required() { return set(is_required, true); }
  /// Left out of the help.
  Flag& hidden() { return set(is_hidden, true); }
  /// What the help calls the value: FILE, N.
  Flag& value_name(std::string name) { return set(value, std::move(name)); }
  Flag& range(double lowest, double highest) { return set(minimum, lowest).set(maximum, highest); }
  /// The heading that it stands under in the help.
  Flag& group(std::string name) { return set(heading, std::move(name)); }

  std::string names;
  std::string help;
  Kind kind = Kind::One;
  ValueType type = ValueType::Text;
  std::function<void(const std::string&)> store;
  std::string value = "TEXT";
  std::string heading = "Options";
  /// For the help: the only values that `store` accepts.
  std::vector<std::string> allowed;
  std::optional<double> minimum;
  std::optional<double> maximum;
  bool is_required = false;
  bool is_hidden = false;
  bool was_given = false;

 private:
  template <typename Field, typename Value>
  Flag& set(Field& field, Value&& new_value) {
    field = std::forward<Value>(new_value);
    return *this;
  }
};

/// These throw ErrorCode::Usage.
int64_t parse_integer(const std::string& text, int64_t lowest, int64_t highest);
double parse_number(const std::string& text);

/// A command's flags. `names` is "MODEL" for a positional argument, or "-m,--model" with any number of
/// aliases, spelt with hyphens: users may type underscores too. A target keeps its value unless the flag is
/// given.
class Flags {
 public:
  /// For a bool (a switch), a std::string, a number, a std::optional of either, or a std::vector<std::string>
  /// (a flag that repeats, or the remaining positional arguments).
  template <typename T>
  Flag& add(std::string names, T& target, std::string help) {
    Flag& flag = add_parsed(std::move(names), nullptr, std::move(help));
    flag.store = [&target](const std::string& text) { convert(text, target); };
    if constexpr (std::is_same_v<T, bool>) flag.kind = Flag::Kind::Switch;
    if constexpr (std::is_same_v<T, std::vector<std::string>>) flag.kind = Flag::Kind::Many;
    if constexpr (!std::is_assignable_v<T&, std::string> && std::is_assignable_v<T&, int>) {
      flag.value = "N";
      flag.type = holds_fractions<T> ? Flag::ValueType::Number : Flag::ValueType::Integer;
    }
    return flag;
  }

  /// For a value of any other type. An Error from `store` is wrong usage, and gains the flag's name.
  Flag& add_parsed(std::string names, std::function<void(const std::string&)> store, std::string help);

  /// For a value that is picked by name.
  template <typename Target, typename T, size_t kCount>
  Flag& add_choice(const char* names, Target& target, const io::Choice<T> (&choices)[kCount],
                   const char* help) {
    const auto store = [&](const std::string& name) { target = io::choose(choices, name); };
    Flag& flag = add_parsed(names, store, help).value_name("NAME");
    flag.allowed = io::names_of(choices);
    return flag;
  }

  /// `--json`.
  void add_json(bool& json);
  /// `--threads`. Sets `threads` to the available cores, which is the default.
  void add_threads(int& threads);
  /// `--threads` for a command that needs only one, so that a script may give it to every command.
  Flag& accept_threads();

  /// Whether the user gave the flag with this name, or this alias. For use in `Command::run`.
  bool given(std::string_view name) const;

  const std::vector<std::unique_ptr<Flag>>& all() const { return flags_; }

  /// Where the command keeps how to read its data files, if it reads any.
  io::ReadOptions* read_options = nullptr;

 private:
  template <typename T>
  static constexpr bool holds_fractions =
      std::is_floating_point_v<T> || std::is_same_v<T, std::optional<float>> ||
      std::is_same_v<T, std::optional<double>>;

  static void convert(const std::string& /*text*/, bool& target) { target = true; }
  static void convert(const std::string& text, std::string& target) { target = text; }
  static void convert(const std::string& text, std::vector<std::string>& target) { target.push_back(text); }
  static void convert(const std::string& text, int32_t& target) {
    target = parse_integer(text, INT32_MIN, INT32_MAX);
  }
  static void convert(const std::string& text, int64_t& target) {
    target = parse_integer(text, INT64_MIN, INT64_MAX);
  }
  static void convert(const std::string& text, uint32_t& target) {
    target = parse_integer(text, 0, UINT32_MAX);
  }
  static void convert(const std::string& text, uint64_t& target) {
    target = parse_integer(text, 0, INT64_MAX);
  }
  static void convert(const std::string& text, float& target) { target = parse_number(text); }
  static void convert(const std::string& text, double& target) { target = parse_number(text); }
  template <typename T>
  static void convert(const std::string& text, std::optional<T>& target) {
    convert(text, target.emplace());
  }

  std::vector<std::unique_ptr<Flag>> flags_;
};

class Command {
 public:
  virtual ~Command() = default;
  /// `flags` lasts until `run` has returned.
  virtual void declare(Flags& flags) = 0;
  /// Prints through cli/output.h. An Error ends the program with status 1, or 2 for ErrorCode::Usage.
  virtual void run(Reporter& reporter) = 0;
};

struct CommandInfo {
  const char* name;
  /// One short line, for the list of commands.
  const char* summary;
  /// Whole command lines, separated by newlines. They open the help.
  const char* examples;
};

void register_command(const CommandInfo& info, std::unique_ptr<Command> (*create)());

template <typename CommandType>
struct Registration {
  explicit Registration(const CommandInfo& info) {
    register_command(info, []() -> std::unique_ptr<Command> { return std::make_unique<CommandType>(); });
  }
};

/// Throws ErrorCode::Usage if there is none of that name.
std::unique_ptr<Command> create_command(const std::string& name);

/// Parses the arguments after the program's name, and runs the command or prints the help.
void run_command_line(std::vector<std::string> arguments, Reporter& reporter);

}  // namespace textlite::cli
