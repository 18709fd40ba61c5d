package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"
)

// mostGrowth is what ten times the input may cost.
const mostGrowth = 12

// costs returns the median processor time of each command line. They take turns, so that a busy machine slows all alike.
func costs(b *testing.B, commands ...[]string) []float64 {
	b.Helper()
	used := func() float64 {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	samples := make([][]float64, len(commands))
	for b.Loop() {
		for i, args := range commands {
			var errOut bytes.Buffer
			runtime.GC()
			before := used()
			code := execute(b.Context(), args, genericiooptions.IOStreams{Out: io.Discard, ErrOut: &errOut})
			samples[i] = append(samples[i], used()-before)
			require.Less(b, code, 2, errOut.String())
		}
	}
	medians := make([]float64, len(commands))
	for i, own := range samples {
		slices.Sort(own)
		medians[i] = own[len(own)/2]
	}
	b.ReportMetric(medians[0], "cpu-s")
	return medians
}

func atMost(b *testing.B, bound, ratio float64, unit string) {
	b.Helper()
	if b.ReportMetric(ratio, unit); ratio > bound {
		b.Errorf("%.1f %s, which is more than %.0f", ratio, unit, bound)
	}
}

func fileOf(t testing.TB, text []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "objects")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func BenchmarkFixAList(b *testing.B) {
	written, err := os.ReadFile(checkedRestore)
	require.NoError(b, err)
	item, err := yaml.YAMLToJSON(written)
	require.NoError(b, err)
	for name, encode := range map[string]func(any) ([]byte, error){"JSON": json.Marshal, "YAML": yaml.Marshal} {
		fix := func(count int) []string {
			items := make([]json.RawMessage, count)
			for i := range items {
				items[i] = json.RawMessage(strings.Replace(string(item), `"copy"`, fmt.Sprintf(`"copy%d"`, i), 1))
			}
			list, err := encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
			require.NoError(b, err)
			return []string{"check", "--fix", "--dump", checkedCluster, "-f", fileOf(b, list)}
		}
		b.Run(name, func(b *testing.B) {
			cost := costs(b, fix(1000), fix(100))
			atMost(b, mostGrowth, cost[0]/cost[1], "times-a-tenth")
		})
	}
}
