package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/cmd/berth/internal/report"
)

// outputFormat is an -o flag. The empty value is text for a person.
type outputFormat struct {
	value   string
	allowed []string
}

func addOutputFlag(command *cobra.Command, allowed ...string) *outputFormat {
	format := &outputFormat{allowed: allowed}
	command.Flags().VarP(format, "output", "o", "Output format: "+strings.Join(allowed, " or "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

func (f *outputFormat) String() string { return f.value }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(value string) error {
	if f.value = strings.ToLower(value); value != "" && !slices.Contains(f.allowed, f.value) {
		return errors.New("use " + strings.Join(f.allowed, " or "))
	}
	return nil
}

// write prints a value in the chosen format.
func (f *outputFormat) write(out io.Writer, value any, asText func(io.Writer, report.Style) error) error {
	switch f.value {
	case "json":
		return report.WriteJSON(out, value)
	case "yaml":
		return report.WriteYAML(out, value)
	}
	return asText(out, report.StyleOf(out))
}
