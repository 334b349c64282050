package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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

// repoFlag adds --repo. Resolve its value with app.repo.
func repoFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("repo", ".", "the repo, or any `folder` inside it")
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
	settingFlag(cmd.Flags(), "model-endpoint", "model.endpoint", "the `URL` of an OpenAI-compatible endpoint")
}
