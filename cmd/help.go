package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const topicAnnotation = "topic"

func init() { cobra.EnableCommandSorting = false }

// addGroup gives the root some commands, under one heading of its help.
func addGroup(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading})
	for _, command := range commands {
		command.GroupID = heading
	}
	root.AddCommand(commands...)
}

// addTopic gives a command the flags that define declares, under one heading of its help.
func addTopic(command *cobra.Command, heading string, define func(flags *pflag.FlagSet)) {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags, command.Flags().SortFlags = false, false
	define(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Annotations = map[string][]string{topicAnnotation: {heading}}
		command.Flags().AddFlag(flag)
		if complete := completionOf(flag); complete != nil {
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

// about is a command's description, in paragraphs.
func about(command *cobra.Command) string {
	text := cmp.Or(command.Long, command.Short+".")
	for _, alias := range command.Aliases {
		text += " Also named " + alias + "."
	}
	return text
}

func (c *console) printHelp(command *cobra.Command) error {
	const widest = 100
	return c.print(helpText(command, min(terminalWidth(c.stdout), widest)))
}

func helpText(command *cobra.Command, width int) string {
	page := &helpPage{width: width}
	for paragraph := range strings.SplitSeq(about(command), "\n\n") {
		page.wrap("", 0, paragraph)
		page.WriteString("\n")
	}
	fmt.Fprintf(page, "Usage:\n  %s\n", usageLine(command))
	if command.Example != "" {
		fmt.Fprintf(page, "\nExamples:\n  %s\n", strings.ReplaceAll(command.Example, "\n", "\n  "))
	}
	for _, group := range command.Groups() {
		fmt.Fprintf(page, "\n%s:\n", group.ID)
		for _, sub := range command.Commands() {
			if sub.GroupID == group.ID {
				page.wrap("  "+sub.Name(), 18, sub.Short)
			}
		}
	}
	for _, topic := range topicsOf(command) {
		fmt.Fprintf(page, "\n%s:\n", topic.heading)
		for _, flag := range topic.flags {
			page.flag(flag)
		}
	}
	if !command.HasParent() {
		page.WriteString("\nRun verbatim COMMAND --help for its flags.\n")
	}
	return page.String()
}

func usageLine(command *cobra.Command) string {
	if !command.HasParent() {
		return "verbatim COMMAND [flags]"
	}
	return "verbatim " + command.Use
}

type helpPage struct {
	strings.Builder
	width int
}

func (p *helpPage) flag(flag flagHelp) {
	head, indent := "  "+flag.synopsis, 31
	if strings.HasPrefix(flag.synopsis, "--") {
		head = "    " + head
	}
	if p.width < 72 { // too narrow for two columns
		indent = 8
	}
	p.wrap(head, indent, flag.meaning)
}

// wrap writes head, and then text from column indent on: beside head if there is room, or else below it.
func (p *helpPage) wrap(head string, indent int, text string) {
	line := head
	for i, word := range strings.Fields(text) {
		if i == 0 && head != "" && len(head)+2 > indent || i > 0 && len(line)+1+len(word) > p.width {
			p.WriteString(line + "\n")
			line = ""
		} else if i > 0 {
			line += " "
		}
		line = fmt.Sprintf("%-*s%s", indent, line, word)
	}
	p.WriteString(line + "\n")
}

func newHelp(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Describe a command",
		ValidArgsFunction: func(help *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			for _, command := range help.Root().Commands() {
				if command.IsAvailableCommand() {
					names = append(names, command.Name())
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(help *cobra.Command, args []string) error {
			command, rest, err := help.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return unknownCommand(help.Root(), args[0])
			}
			return con.printHelp(command)
		},
	}
}
