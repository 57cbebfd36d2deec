package cmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const topicAnnotation = "topic"

func init() { cobra.EnableCommandSorting = false }

// addTopic gives a command the flags that define declares, under one heading of its help.
func addTopic(command *cobra.Command, heading string, define func(flags *pflag.FlagSet)) {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags, command.Flags().SortFlags = false, false
	define(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{topicAnnotation: {heading}}
		command.Flags().AddFlag(flag)
		if choice, ok := flag.Value.(*choiceValue); ok {
			complete := cobra.FixedCompletions(choice.choices, cobra.ShellCompDirectiveNoFileComp)
			_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // fails only for a flag that is not there
		}
	})
}

type topic struct {
	heading string
	flags   []flagHelp
}

type flagHelp struct{ synopsis, meaning string }

func topicsOf(command *cobra.Command) []topic {
	var topics []topic
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" {
			return
		}
		heading := "Flags"
		if annotated := flag.Annotations[topicAnnotation]; annotated != nil {
			heading = annotated[0]
		}
		at := slices.IndexFunc(topics, func(t topic) bool { return t.heading == heading })
		if at < 0 {
			at, topics = len(topics), append(topics, topic{heading: heading})
		}
		topics[at].flags = append(topics[at].flags, describeFlag(flag))
	})
	return topics
}

// describeFlag reads a usage text of the form "VALUE: meaning", or just the meaning of a switch.
func describeFlag(flag *pflag.Flag) flagHelp {
	help := flagHelp{synopsis: "--" + flag.Name, meaning: flag.Usage}
	if flag.Shorthand != "" {
		help.synopsis = "-" + flag.Shorthand + ", " + help.synopsis
	}
	if flag.NoOptDefVal == "" {
		value, meaning, _ := strings.Cut(flag.Usage, ": ")
		help.synopsis, help.meaning = help.synopsis+" "+value, meaning
	}
	for _, second := range slices.Sorted(maps.Keys(secondNames)) {
		if secondNames[second] == flag.Name {
			help.meaning += " (also --" + second + ")"
		}
	}
	return help
}

func helpText(command *cobra.Command) string {
	var text strings.Builder
	about := command.Long
	if about == "" {
		about = command.Short + "."
	}
	fmt.Fprintf(&text, "%s\n\nUsage:\n  %s\n", about, usageLine(command))
	if command.Example != "" {
		fmt.Fprintf(&text, "\nExamples:\n  %s\n", strings.ReplaceAll(command.Example, "\n", "\n  "))
	}
	if command.HasAvailableSubCommands() {
		text.WriteString("\nCommands:\n")
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-16s%s\n", sub.Name(), sub.Short)
			}
		}
	}
	for _, topic := range topicsOf(command) {
		fmt.Fprintf(&text, "\n%s:\n", topic.heading)
		for _, flag := range topic.flags {
			writeFlagHelp(&text, flag)
		}
	}
	if !command.HasParent() {
		text.WriteString("\nRun verbatim COMMAND --help for a command's flags.\n")
	}
	return text.String()
}

func usageLine(command *cobra.Command) string {
	if !command.HasParent() {
		return "verbatim COMMAND [flags]"
	}
	return "verbatim " + command.Use
}

func writeFlagHelp(text *strings.Builder, flag flagHelp) {
	const indent, width = 30, 80
	line := "  " + flag.synopsis
	if strings.HasPrefix(flag.synopsis, "--") {
		line = "    " + line
	}
	for i, word := range strings.Fields(flag.meaning) {
		if i == 0 && len(line) >= indent || i > 0 && len(line)+1+len(word) > width {
			text.WriteString(line + "\n")
			line = ""
		}
		line = fmt.Sprintf("%-*s %s", indent, line, word)
	}
	text.WriteString(line + "\n")
}

func newHelp(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		RunE: func(help *cobra.Command, args []string) error {
			command, rest, err := help.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return unknownCommand(help.Root(), args[0])
			}
			return con.print(helpText(command))
		},
	}
}
