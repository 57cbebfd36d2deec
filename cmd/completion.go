package cmd

import "github.com/spf13/cobra"

func newCompletion(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that completes commands and flags in a shell",
		Example: `source <(verbatim completion bash)
verbatim completion fish > ~/.config/fish/completions/verbatim.fish`,
		Args:      argCount(1, 1, "the name of a shell"),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(con.stdout, true)
			case "zsh":
				return root.GenZshCompletion(con.stdout)
			case "fish":
				return root.GenFishCompletion(con.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(con.stdout)
			}
			return usageError("no completion for %q; choose bash, zsh, fish or powershell", args[0])
		},
	}
}
