package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mars/protocol"
)

const settingKey = "mars-setting"

// settingFlag adds a flag that overrides the setting with this key. The command reads it from app.cfg.
func settingFlag(flags *pflag.FlagSet, name, key, usage string) {
	flags.String(name, "", usage+" (setting "+key+")")
	flags.Lookup(name).Annotations = map[string][]string{settingKey: {key}}
}

// settingOverrides returns the settings that the command line names, by key.
func settingOverrides(flags *pflag.FlagSet) map[string]string {
	overrides := map[string]string{}
	flags.Visit(func(flag *pflag.Flag) {
		if key := flag.Annotations[settingKey]; key != nil {
			overrides[key[0]] = flag.Value.String()
		}
	})
	return overrides
}

// repoFlag adds --repo. Resolve its value with app.findRepo, or with app.repo to work on the repo's files.
func repoFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("repo", ".", "the `repo`: a folder inside it, its name, its id or its remote URL")
}

// repoFilterFlag adds --repo to a command that otherwise covers every repo.
func repoFilterFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("repo", "", "only this `repo`: a folder inside it, its name, its id or its remote URL")
}

// boundedInt is the value of a flag that takes a number from 1 to most.
type boundedInt struct {
	value *int
	most  int
}

func (b boundedInt) String() string { return strconv.Itoa(*b.value) }
func (b boundedInt) Type() string   { return "int" }

func (b boundedInt) Set(text string) (err error) {
	if *b.value, err = strconv.Atoi(text); err != nil || *b.value < 1 || *b.value > b.most {
		return fmt.Errorf("it must be from 1 to %d", b.most)
	}
	return nil
}

// limitFlag adds --limit to a command that lists the newest of something.
func limitFlag(cmd *cobra.Command) *int {
	limit := new(protocol.DefaultListLength)
	cmd.Flags().Var(boundedInt{limit, protocol.MaxListLength}, "limit", "list at most this `many`, newest first")
	return limit
}

// windowFlag adds --window-days.
func windowFlag(cmd *cobra.Command, usage string) *int {
	days := new(protocol.DefaultWindowDays)
	cmd.Flags().Var(boundedInt{days, protocol.MaxWindowDays}, "window-days", usage)
	return days
}

// profileFlags adds the flags that app.profile reads.
func profileFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	settingFlag(flags, "execution-profile", "execution.profile", "the `profile`: observer, isolated or host")
	const acknowledge = "acknowledge-host-execution"
	flags.Bool(acknowledge, false, "accept that the host profile runs commands with no sandbox")
	flags.Lookup(acknowledge).Annotations = map[string][]string{settingKey: {"execution.acknowledge_host"}}
}

// codeIntelFlag adds --code-intel, which takes a value.
func codeIntelFlag(cmd *cobra.Command) {
	settingFlag(cmd.Flags(), "code-intel", "code_intel.enabled", "the context block and automatic refreshes: `true|false`")
}

// modelEndpointFlag adds --model-endpoint.
func modelEndpointFlag(cmd *cobra.Command) {
	settingFlag(cmd.Flags(), "model-endpoint", "model.endpoint", "the base `URL` of the model's API")
}
