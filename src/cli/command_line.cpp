#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "cli/output.h"
#include "device/base/error.h"

namespace textlite::cli {
namespace {

/// The help lists commands in the order of a user's work; any that are not named here come last.
ptrdiff_t place_in_help(const CommandInfo& command) {
  static constexpr std::array<std::string_view, 14> kOrder = {
      "export", "quantize", "train",    "metadata", "run",     "index",   "search",
      "langid", "annotate", "tokenize", "eval",     "compare", "inspect", "bench"};
  return std::find(kOrder.begin(), kOrder.end(), command.name) - kOrder.begin();
}

void print_examples(const std::string& examples) {
  print_line(examples.find('\n') == std::string::npos ? "Example:" : "Examples:");
  for (const std::string& line : CLI::detail::split(examples, '\n')) print_line("  " + line);
  print_line("");
}

void print_overview() {
  print_examples(
      "textlite export -m distilbert/distilbert-base-uncased-finetuned-sst-2-english --quantize int8-dynamic "
      "sst2.tflite\n"
      "textlite run sst2.tflite \"A charming and often affecting journey\"");
  print_line("textlite turns text models into small .tflite files, and runs them.\n\nCommands:");
  std::vector<CommandInfo> commands = registered_commands();
  std::ranges::sort(commands, {}, place_in_help);
  for (const auto& command : commands) print_line(fmt::format("  {:<10}{}", command.name, command.summary));
  print_line("\n`textlite COMMAND --help` describes a command; `textlite --version` prints the version.");
}

bool is_positional(const Flag& flag) { return !flag.names.starts_with('-'); }

CLI::Option* declare_option(CLI::App& app, const Flag& flag) {
  std::string help = flag.help;
  if (!flag.allowed.empty()) help += fmt::format(" [{}]", CLI::detail::join(flag.allowed, ", "));
  CLI::Option* option = nullptr;
  if (flag.kind == Flag::Kind::Switch) {
    option = app.add_flag(flag.names, std::as_const(help))->disable_flag_override();
  } else {
    const char* usual = flag.type != Flag::ValueType::Text ? "N" : flag.allowed.empty() ? "TEXT" : "NAME";
    option = app.add_option(flag.names, CLI::callback_t(), help);
    option->type_name(is_positional(flag) ? "" : flag.value.empty() ? usual : flag.value);
    if (flag.kind == Flag::Kind::Many) option->take_all();
    if (flag.kind == Flag::Kind::Many && is_positional(flag))
      option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  }
  return option->required(flag.is_required)->group(flag.heading);
}

/// CLI11 has no quoting, and reads a value that starts with a hyphen, such as "- a point", as a flag. This
/// character, put first, marks such a value. No argument can hold it.
constexpr char kValueMark = '\0';

bool looks_like_flag(std::string_view argument) {
  const std::string_view name = argument.substr(0, argument.find('='));
  const size_t first = name.find_first_not_of('-');
  return (first == 1 || first == 2) && std::isalpha(static_cast<unsigned char>(name[first])) != 0 &&
         name.find_first_of(" \t\n") == std::string_view::npos;
}

/// Spells flags with hyphens, marks all else as values, and reverses the list, as CLI11 wants it.
std::vector<std::string> prepare_arguments(const std::vector<std::string>& arguments) {
  std::vector<std::string> prepared;
  bool flags_ended = false;
  for (const std::string& argument : arguments) {
    if (!flags_ended && argument == "--") {
      flags_ended = true;
    } else if (flags_ended || !looks_like_flag(argument)) {
      prepared.push_back(kValueMark + argument);
    } else {
      const size_t equals = argument.find('=');
      std::string name = argument.substr(0, equals);
      std::replace(name.begin(), name.end(), '_', '-');
      prepared.push_back(equals == std::string::npos ? name
                                                     : name + '=' + kValueMark + argument.substr(equals + 1));
    }
  }
  std::reverse(prepared.begin(), prepared.end());
  return prepared;
}

std::string without_marks(std::string text) {
  std::erase(text, kValueMark);
  return text;
}

void store_results(const CLI::Option& option, Flag& flag) {
  for (const std::string& value : option.results()) {
    try {
      if (flag.kind != Flag::Kind::Switch && looks_like_flag(value)) {
        fail(ErrorCode::Usage, "its value is missing before {}", without_marks(value));
      }
      flag.was_given = true;
      flag.store(without_marks(value));
    } catch (const Error& error) {
      // CLI11 gives a hidden flag no name.
      fail(ErrorCode::Usage, "{}: {}", flag.heading.empty() ? flag.names : option.get_name(), error.what());
    }
  }
}

/// False if the user asked for the help, which has then been printed.
bool parse_flags(const CommandInfo& info, const std::vector<std::string>& arguments, const Flags& flags) {
  CLI::App app(info.summary, std::string("textlite ") + info.name);
  app.allow_extras();
  app.get_formatter()->column_width(34);
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->label("Positionals", "Arguments");
  std::vector<CLI::Option*> options;
  for (const auto& flag : flags.all()) options.push_back(declare_option(app, *flag));

  std::string problem;
  try {
    app.parse(prepare_arguments(arguments));
  } catch (const CLI::CallForHelp&) {
    print_examples(info.examples);
    print(CLI::detail::find_and_replace(app.help(), "\n\n\n", "\n\n"));
    return false;
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  // A mistyped flag is the likelier cause of whatever else went wrong.
  if (const std::vector<std::string> extras = app.remaining(); !extras.empty()) {
    problem = fmt::format("{} '{}'", looks_like_flag(extras[0]) ? "there is no flag" : "unexpected argument",
                          without_marks(extras[0]));
  }
  if (!problem.empty() && info.name == std::string_view("export") && !arguments.empty() &&
      arguments[0] == "tflite") {
    problem = "leave out the word 'tflite', which only optimum-cli needs";
  }
  if (!problem.empty()) fail(ErrorCode::Usage, "{}; see `textlite {} --help`", problem, info.name);

  for (size_t index = 0; index < options.size(); ++index) store_results(*options[index], *flags.all()[index]);
  return true;
}

}  // namespace

std::vector<CommandInfo>& registered_commands() {
  static std::vector<CommandInfo> commands;
  return commands;
}

const CommandInfo& find_command(const std::string& name) {
  for (const CommandInfo& command : registered_commands()) {
    if (command.name == name) return command;
  }
  fail(ErrorCode::Usage, "there is no command '{}'; `textlite --help` lists them", name);
}

void run_command_line(std::vector<std::string> arguments, Reporter& reporter) {
  if (arguments.empty()) fail(ErrorCode::Usage, "a command is needed; `textlite --help` lists them");
  if (arguments[0] == "help" && arguments.size() > 1) arguments = {arguments[1], "--help"};
  const std::string name = arguments[0];
  arguments.erase(arguments.begin());

  if (name == "--help" || name == "-h" || name == "help") {
    print_overview();
  } else if (name == "--version") {
    print_line("textlite " TEXTLITE_VERSION);
  } else {
    const CommandInfo& registered = find_command(name);
    Flags flags;
    const std::unique_ptr<Command> command = registered.create();
    command->declare(flags);
    if (parse_flags(registered, arguments, flags)) command->run(reporter);
  }
}

}  // namespace textlite::cli
