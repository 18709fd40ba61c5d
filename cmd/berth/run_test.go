package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/berth/berth/internal/version"
)

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func kubeconfigOf(t *testing.T, server string) string {
	return fileWith(t, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
		clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c, namespace: shop}}]}`, server))
}

func TestRunNamesWhatIsWrongWithItsFlagsBeforeAnyRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) }))
	defer server.Close()
	kubeconfig := kubeconfigOf(t, server.URL)
	for flags, cause := range map[string]string{
		"--disable place,rewind":                          `no repair "rewind"; the repairs are place,`,
		"--max-attempts 0":                                "--max-attempts must be at least 1",
		"--max-attempts many":                             "--max-attempts",
		"--max-repairs-per-minute -1":                     "--max-repairs-per-minute must not be negative",
		"--stale-after 0s":                                "--stale-after must be positive",
		"--stale-after 60":                                "missing unit",
		"--controller-selector=":                          "--controller-selector must not be empty",
		"--controller-selector a=b=c":                     "--controller-selector: ",
		"--namespaces a,,b":                               `"" is not the name of a namespace`,
		"-n Shop":                                         `"Shop" is not the name of a namespace`,
		"--namespaces a -A":                               "all-namespaces",
		"--event-log-max-size 0":                          "--event-log-max-size must be positive",
		"--event-log-max-size 64MB":                       "--event-log-max-size",
		"--event-log-keep 0":                              "--event-log-keep at least 1",
		"--log-format xml":                                `--log-format: "xml"`,
		"--log-level loud":                                `--log-level: "loud"`,
		"--leader-elect --leader-elect-lease-duration 1s": "must be at least 2s",
		"--webhook-listen 127.0.0.1:0":                    "go together",
		"--webhook-cert-dir certificates":                 "go together",
		"--leader-elect --leader-elect-lease a/b":         `--leader-elect-lease: "a/b"`,
		"--leader-elect --leader-elect-namespace a/b":     `--leader-elect-namespace: "a/b"`,
		"--listen 9707":                                   "--listen: ",
		"--context elsewhere":                             `"elsewhere"`,
		"--repair":                                        "unknown flag: --repair",
		"now":                                             `"now"`,
	} {
		t.Run(flags, func(t *testing.T) {
			p := printedBy(t, nil, append([]string{"run", "--listen=", "--kubeconfig", kubeconfig}, strings.Fields(flags)...)...)
			assert.Equal(t, exitError, p.code)
			assert.Contains(t, p.err, cause)
			assert.Regexp(t, "^berth: [^\n]+\n$", p.err)
			assert.Empty(t, p.out)
		})
	}
}

func TestAKubeconfigThatNamesNoClusterIsAnError(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for path, cause := range map[string]string{
		fileWith(t, ""): "no cluster is configured",
		fileWith(t, "{apiVersion: v1, kind: Config, "+
			"clusters: [{name: c, cluster: {server: 'https://unused.invalid'}}]}"): "no cluster is configured",
		fileWith(t, "clusters: ["):           "cannot load the kubeconfig",
		filepath.Join(t.TempDir(), "absent"): "no such file",
	} {
		a := &app{kube: genericclioptions.NewConfigFlags(true)}
		a.kube.KubeConfig = &path
		_, err := a.restConfig()
		assert.ErrorContains(t, err, cause)
	}
}

func TestOnlyFlagsNarrowTheDaemon(t *testing.T) {
	r := &runner{app: &app{kube: genericclioptions.NewConfigFlags(true)}}
	r.kube.KubeConfig = new(kubeconfigOf(t, "https://unused.invalid"))
	scope, err := r.scope()
	require.NoError(t, err)
	assert.Empty(t, scope, "the context's namespace is shop")

	r.kube.Namespace, r.namespaces = new("a"), []string{"b", " c"}
	scope, err = r.scope()
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, scope)
}

func TestASidecarWithABadCommandLineIdlesUntilItIsStopped(t *testing.T) {
	for flags, cause := range map[string]string{
		"--sidecar --disable rewind":         "rewind",
		"--from-a-newer-chart=1 --sidecar":   "unknown flag: --from-a-newer-chart",
		"--max-attempts=many --sidecar=true": "many",
		"--sidecar -A --namespaces shop":     "all-namespaces",
		"--sidecar now":                      "now",
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			var logged strings.Builder
			args := append([]string{"run", "--listen=", "--kubeconfig", filepath.Join(t.TempDir(), "absent")}, strings.Fields(flags)...)

			code := execute(ctx, args, genericiooptions.IOStreams{Out: io.Discard, ErrOut: &logged})

			assert.Zero(t, code, flags)
			require.Error(t, ctx.Err(), flags)
			assert.Regexp(t, `^\{[^\n]*"level":"ERROR"[^\n]*`+cause+`[^\n]*\n$`, logged.String())
		})
	}
}

func TestVersionAndCompletion(t *testing.T) {
	assert.Equal(t, printed{out: "berth " + version.String() + "\n"}, printedBy(t, nil, "version"))
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		p := printedBy(t, nil, "completion", shell)
		assert.Zero(t, p.code)
		assert.Contains(t, p.out, "__complete", shell)
	}
	assert.Regexp(t, "^replay\t", printedBy(t, nil, "__complete", "rep").out)
	assert.Equal(t, exitError, printedBy(t, nil, "repair").code)
}
