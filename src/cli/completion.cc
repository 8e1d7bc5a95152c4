#include "cli/completion.h"

#include <CLI/CLI.hpp>

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {
namespace {

std::vector<const CLI::App*> CommandsOf(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::string WordsOf(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::App* command : CommandsOf(app)) words.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  return Join(words, " ");
}

std::string ForBash(const CLI::App& app) {
  std::string cases;
  for (const CLI::App* command : CommandsOf(app))
    cases += Format("      {}) words='{} --home --conf --json'; break ;;\n", command->get_name(),
                    WordsOf(*command));
  // Where no word fits, the shell offers files.
  return Format(R"sh(_lakesweep() {{
  local word words='{}' typed=${{COMP_WORDS[COMP_CWORD]}} first
  first=$words
  for word in "${{COMP_WORDS[@]:1:$((COMP_CWORD - 1))}}"; do
    case $word in
{}    esac
  done
  COMPREPLY=()
  [[ $typed != -* && $words != "$first" && ${{COMP_WORDS[COMP_CWORD - 1]}} != pipeline ]] || COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _lakesweep lakesweep
)sh",
                WordsOf(app), cases);
}

std::string ForFish(const CLI::App& app) {
  std::string script =
      Format("complete -c lakesweep -f -n __fish_use_subcommand -a '{}'\n", WordsOf(app));
  for (const CLI::App* command : CommandsOf(app))
    script += Format(
        "complete -c lakesweep -n '__fish_seen_subcommand_from {}' -a '{} --home --conf --json'\n",
        command->get_name(), WordsOf(*command));
  return script;
}

}  // namespace

std::string CompletionScript(const CLI::App& app, const std::string& shell) {
  if (shell == "fish") return ForFish(app);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + ForBash(app);
}

}  // namespace lakesweep
