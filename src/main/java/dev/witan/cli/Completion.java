package dev.witan.cli;

import static dev.witan.cli.shell.Words.forShell;
import static java.util.stream.Collectors.joining;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/**
 * {@code witan completion}. Each script holds one table, made from {@link Commands}, so that no JVM
 * starts at a key press. Given the command's words so far, the table tells what may follow. Given
 * those and a flag, it tells what value that takes, and has no row if it takes none.
 */
final class Completion {
  /** Stands among a row's words for the names of files. */
  private static final String FILES = "FILE";

  private static final String BASH =
      """
      # Load with: source <(witan completion bash)
      _witan_row() {
        case $1 in
      %s
          *) return 1 ;;
        esac
      }

      _witan() {
        local line=${COMP_LINE:0:COMP_POINT} current=$2 command=witan at=witan row word words
        # Not COMP_WORDS, which is also split at = and :.
        read -ra words <<<"$line"
        [[ $line == *' ' ]] && words+=('')
        for word in "${words[@]:1:${#words[@]}-2}"; do
          if [[ $at == "$command" ]] && _witan_row "$command $word"; then
            at="$command $word"
            [[ $word == -* ]] || command=$at
          else
            at=$command
          fi
        done
        word=${words[${#words[@]}-1]}
        [[ $word == -*=* ]] && at="$command ${word%%%%=*}"
        _witan_row "$at" || return
        COMPREPLY=()
        for word in $row; do
          if [[ $word == FILE ]]; then
            compopt -o default 2>/dev/null
          elif [[ $word == "$current"* && ($word != -* || $current == -*) ]]; then
            COMPREPLY+=("$word")
          fi
        done
      }

      complete -F _witan witan""";

  private static final String ZSH =
      """
      #compdef witan
      # Load, after compinit, with: source <(witan completion zsh)
      _witan_row() {
        case $1 in
      %s
          *) return 1 ;;
        esac
      }

      _witan() {
        local command=witan at=witan row word
        for word in "${(@)words[2,CURRENT-1]}"; do
          if [[ $at == "$command" ]] && _witan_row "$command $word"; then
            at="$command $word"
            [[ $word == -* ]] || command=$at
          else
            at=$command
          fi
        done
        if [[ $PREFIX == -*=* ]]; then
          at="$command ${PREFIX%%%%=*}"
          compset -P 1 '*='
        fi
        _witan_row "$at" || return
        local -a choices=(${=row})
        [[ $PREFIX == -* ]] || choices=(${choices:#-*})
        (( ${choices[(Ie)FILE]} )) && _files
        compadd -- ${choices:#FILE}
      }

      if [[ $funcstack[1] == _witan ]]; then _witan; else compdef _witan witan; fi""";

  private static final String FISH =
      """
      # Load with: witan completion fish | source
      function __witan_row
        switch $argv[1]
      %s
          case '*'; return 1
        end
      end

      function __witan
        set -l command witan
        set -l at witan
        for word in (commandline -opc)[2..]
          if test "$at" = "$command"; and __witan_row "$command $word" >/dev/null
            set at "$command $word"
            string match -q -- '-*' $word; or set command $at
          else
            set at $command
          end
        end
        set -l current (commandline -ct)
        set -l flag (string match -r -- '^-[^=]*=' "$current")
        if test -n "$flag"
          set at "$command "(string trim -r -c = -- $flag)
          set current (string replace -- $flag '' $current)
        end
        for word in (__witan_row $at | string split -n ' ')
          if test $word = FILE
            string replace -r -- '^' "$flag" (__fish_complete_path "$current")
          else if not string match -q -- '-*' $word; or string match -q -- '-*' "$current"
            echo "$flag$word"
          end
        end
      end

      complete -c witan -e
      complete -c witan -f -a '(__witan)'""";

  private record Row(List<String> typed, List<String> next) {
    Row(List<String> typed, Stream<String> words, List<OptionSpec> flags) {
      this(
          typed,
          Stream.concat(
                  words, flags.stream().filter(flag -> !flag.hidden()).map(OptionSpec::longestName))
              .toList());
    }

    String key() {
      return forShell(("witan " + String.join(" ", typed)).strip());
    }

    String value() {
      return forShell(String.join(" ", next));
    }
  }

  private Completion() {}

  static CommandLine syntax() {
    return new Usage("completion", "bash|zsh|fish")
        .about(
            "Print a script that completes commands and flags. Load it in the shell's start-up file.")
        .examples(
            "source <(witan completion bash)",
            "source <(witan completion zsh)",
            "witan completion fish | source")
        .exit(Exit.OK, "Printed")
        .syntax();
  }

  static int run(ParseResult arguments, Terminal terminal) {
    String shell = Usage.operands(arguments).get(0);
    Function<Row, String> arm = row -> "    %s) row=%s ;;".formatted(row.key(), row.value());
    terminal.result(
        switch (shell) {
          case "bash" -> BASH.formatted(table(arm));
          case "zsh" -> ZSH.formatted(table(arm));
          case "fish" ->
              FISH.formatted(
                  table(row -> "    case %s; echo %s".formatted(row.key(), row.value())));
          default -> throw new OptionValue(shell, "the shell").invalid("Use bash, zsh or fish.");
        });
    return Exit.OK;
  }

  private static String table(Function<Row, String> line) {
    return rowsUnder(List.of()).stream().map(line).collect(joining("\n"));
  }

  private static List<Row> rowsUnder(List<String> typed) {
    List<String> words = Commands.wordsAfter(typed);
    var rows = new ArrayList<Row>();
    List<OptionSpec> flags;
    if (words.isEmpty()) {
      CommandSpec command = Commands.under(typed).get(0).syntax().get().getCommandSpec();
      flags = command.options();
      rows.add(
          new Row(
              typed, command.positionalParameters().stream().flatMap(Completion::values), flags));
    } else {
      flags = Syntax.command("witan", Invocation.sharedFlags()).getCommandSpec().options();
      rows.add(new Row(typed, words.stream(), flags));
    }
    for (OptionSpec flag : flags) {
      if (flag.arity().min() == 0) continue;
      for (String name : flag.names()) rows.add(new Row(with(typed, name), values(flag).toList()));
    }
    words.forEach(word -> rows.addAll(rowsUnder(with(typed, word))));
    return rows;
  }

  /** A label such as {@code l|s} lists the choices. */
  private static Stream<String> values(ArgSpec argument) {
    String label = argument.paramLabel();
    if (label.matches("[a-z]+(\\|[a-z]+)+")) return Stream.of(label.split("\\|"));
    boolean path =
        label.matches(".*(FILE|DIR).*")
            || (argument instanceof OptionSpec flag
                && flag.longestName().matches(".*-(file|dir|jars)"));
    return path ? Stream.of(FILES) : Stream.of();
  }

  private static List<String> with(List<String> typed, String word) {
    return Stream.concat(typed.stream(), Stream.of(word)).toList();
  }
}
