package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var updateManual = flag.Bool("update", false, "rewrite the output in the manual's examples")

// example matches a console block whose command reads a file of the project.
var example = regexp.MustCompile("(?s)```console\n\\$ berth ([^\n]*(?:testdata|docs/examples)/[^\n]*)\n(.*?)```")

func TestTheManualShowsWhatBerthPrints(t *testing.T) {
	t.Chdir("../..")
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	examples := 0
	for _, path := range append(pages, "README.md") {
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		current := example.ReplaceAllStringFunc(string(page), func(block string) string {
			examples++
			args := example.FindStringSubmatch(block)[1]
			return "```console\n$ berth " + args + "\n" + printedBy(t, nil, strings.Fields(args)...).out + "```"
		})
		if *updateManual {
			require.NoError(t, os.WriteFile(path, []byte(current), 0o644))
		} else {
			assert.Equal(t, current, string(page), "%s is out of date; run make docs", path)
		}
	}
	assert.NotZero(t, examples)
}
