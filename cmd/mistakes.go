package cmd

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/verbatim/verbatim/internal/job"
)

// habits answers the flags that users bring from other tools, where a command has the flag that is needed.
var habits = map[string]struct{ needs, hint string }{
	"stream":  {"prompt-file", "verbatim generate-async streams"},
	"verbose": {"stats", "--stats prints times and rates"},
	"json":    {"format", "use --format jsonl"},
	"host":    {"listen", "use --listen HOST:PORT"},
	"port":    {"listen", "use --listen HOST:PORT"},
	"v":       {"version", "did you mean --version?"},
}

func flagError(command *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	var invalid *pflag.InvalidValueError
	switch {
	case errors.As(err, &invalid):
		return usageError("--%s %.80q %v", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	case !errors.As(err, &unknown):
		return exitError{exitUsage, err}
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
		name, dashes = shorthands, "-"
	}
	return usageError("unknown flag %s%s; %s", dashes, name, flagHint(command, name))
}

func flagHint(command *cobra.Command, typed string) string {
	if habit, ok := habits[typed]; ok && command.Flags().Lookup(habit.needs) != nil {
		return habit.hint
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	for second, first := range secondNames {
		if command.Flags().Lookup(first) != nil {
			known = append(known, second)
		}
	}
	switch meant := job.Nearest(strings.ReplaceAll(typed, "_", "-"), known); {
	case meant != "":
		return "did you mean --" + meant + "?"
	case !command.HasParent():
		return "flags follow the command, as in verbatim generate --help"
	case strings.Contains(typed, " "):
		return "put -- or -p before a prompt that starts with a dash"
	}
	return "see " + command.CommandPath() + " --help"
}

func unknownCommand(root *cobra.Command, name string) error {
	known := map[string]string{"version": "--version"}
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() {
			for _, word := range slices.Concat([]string{command.Name()}, command.Aliases, command.SuggestFor) {
				known[word] = command.Name()
			}
		}
	}
	hint := "see verbatim --help"
	if meant := job.Nearest(name, slices.Collect(maps.Keys(known))); meant != "" {
		hint = "did you mean " + known[meant] + "?"
	} else if strings.Contains(name, " ") {
		hint = "to run it as a prompt, put generate before it"
	}
	return usageError("unknown command %q; %s", name, hint)
}
