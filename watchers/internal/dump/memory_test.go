package dump

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/watchers/internal/convert"
)

const mib = 1 << 20

// benchmarkPod is small, so that its fact is large beside it.
const benchmarkPod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-NUMBER", "namespace": "shop",
  "resourceVersion": "1234567",
  "uid": "00000000-0000-0000-0000-NUMBER", "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"app": "web", "pod": "web-NUMBER"}},
"spec": {"nodeName": "n1", "containers": [{"name": "web", "image": "example.com/web:1", "env": [{"name": "A", "value": "b"}],
  "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}]},
"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`

// BenchmarkReadAList reports the most memory that the process held, as a multiple of the file.
func BenchmarkReadAList(b *testing.B) {
	asYAML, err := yaml.JSONToYAML([]byte("[" + benchmarkPod + "]"))
	require.NoError(b, err)
	for name, form := range map[string]struct {
		layout
		pod string
	}{"yaml": {yamlLayout, string(asYAML)}, "json": {jsonLayout, benchmarkPod}} {
		b.Run(name, func(b *testing.B) {
			const size = 64 * mib
			path, pods := filepath.Join(b.TempDir(), "dump"), size/len(form.pod)
			writeList(b, path, form.layout, form.pod, pods)
			var peak float64
			for b.Loop() {
				peak = max(peak, peakMemory(func() {
					dump, err := Read(convert.New(nil), []string{path}, nil)
					require.NoError(b, err)
					require.Len(b, dump.Facts, pods)
				}))
			}
			b.ReportMetric(peak/mib, "peak-MiB")
			b.ReportMetric(peak/size, "peak/file")
			require.Less(b, peak, float64(100*mib+3*size))
		})
	}
}

func writeList(b *testing.B, path string, form layout, pod string, count int) {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(pod, "NUMBER", fmt.Sprintf("%06d", i))
	}
	require.NoError(b, os.WriteFile(path, []byte(form.opening+strings.Join(items, form.between)+form.closing), 0o600))
}

// peakMemory samples what the runtime has taken from the system and not given back, garbage included.
func peakMemory(work func()) (peak float64) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for ticks := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			peak = max(peak, float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()))
			select {
			case <-ticks:
			case <-done:
				return
			}
		}
	})
	work()
	close(done)
	sampling.Wait()
	return peak
}
