package release_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// withJSON are command lines that between them print the JSON fields.
var withJSON = []string{
	"explain -f testdata/cluster.yaml",
	"explain -f testdata/cluster.yaml --disable place",
	"explain -f testdata/cluster.yaml -f testdata/rebuild.yaml -n empty",
	"explain -f testdata/cluster.yaml cluster/books -n default",
	"explain -f testdata/cluster.yaml -f testdata/rebuild.yaml",
	"explain -f testdata/rebuild.yaml",
	"explain -A --kubeconfig $KUBECONFIG --as reader",
	"status -f testdata/cluster.yaml",
	"status -f testdata/cluster.yaml --disable place",
	"status -f testdata/cluster.yaml -f testdata/rebuild.yaml -n empty",
	"status -f testdata/cluster.yaml cluster/books -n default",
	"status -f testdata/cluster.yaml -f testdata/rebuild.yaml",
	"status -f testdata/rebuild.yaml",
	"status -A --kubeconfig $KUBECONFIG --as reader",
	"replay $RELEASED_LOG",
	"replay $RELEASED_LOG --until 2100-01-01T00:00:00Z",
	"replay $ROTATED_LOG",
	"replay $OWN_LOG --verify",
	"replay $ALTERED_LOG --verify",
	"check node/$NODE_OF_STANDBY --kubeconfig $KUBECONFIG",
	"check backups --kubeconfig $KUBECONFIG",
	"check -f testdata/astray.yaml --kubeconfig $KUBECONFIG",
	"move pod/$STANDBY --dry-run --kubeconfig $KUBECONFIG",
	"move pod/$PRIMARY --yes --kubeconfig $KUBECONFIG",
	"wait cluster/a --kubeconfig $KUBECONFIG",
}

var withoutJSON = []string{
	"version",
	"nonsense",
	"explain -f testdata/absent.yaml",
	"explain -f testdata/cluster.yaml -o yaml",
	"explain -f testdata/cluster.yaml -o nonsense",
	"explain -A --kubeconfig $KUBECONFIG",
	"status -f testdata/absent.yaml",
	"status -f testdata/cluster.yaml -o wide",
	"status -f testdata/cluster.yaml -o yaml",
	"replay testdata/cluster.yaml",
	"run --max-attempts 0",
	"check node/nonesuch --kubeconfig $KUBECONFIG",
	"move pod/$STANDBY --kubeconfig $KUBECONFIG",
	"move pod/nonesuch --yes --kubeconfig $KUBECONFIG",
	"dump --kubeconfig $KUBECONFIG",
}

// readerRights let a user list pods, and nothing else that berth reads.
const readerRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: reader}]
`

func TestOutputHolds(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(4)})
	l.Apply(readerRights)
	ownLog := filepath.Join(t.TempDir(), "own.jsonl")
	daemon := l.StartBerth("--event-log", ownLog)
	status, metrics := daemon.Get("/metrics")
	require.Equal(t, http.StatusOK, status)
	daemon.Stop()
	l.DefineReplicated()
	l.RunCluster(lab.Replicated(lab.Database("a", 2, sim.Local, lab.OneReplicaPerNode("a"))))
	primary, standby := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary)
	releasedLog := filepath.Join(releases, "eb02ce6", "events.jsonl")
	log := read(t, releasedLog)
	files := splitRuns(log)
	berth := berthWith(t, strings.NewReplacer(
		"$KUBECONFIG", l.Kubeconfig,
		"$PRIMARY", primary.Name, "$STANDBY", standby.Name, "$NODE_OF_STANDBY", standby.Spec.NodeName,
		"$OWN_LOG", ownLog,
		"$RELEASED_LOG", releasedLog,
		"$ROTATED_LOG", tempFile(t, files[len(files)-1]),
		"$ALTERED_LOG", tempFile(t, bytes.ReplaceAll(log, []byte(`"verb":"WritePin"`), []byte(`"verb":"ReleasePin"`))),
	))

	t.Run("exit codes", func(t *testing.T) {
		requireKept(t, "exit-codes", describeExitCodes(berth))

		lenient := func(commandLine string) lab.Result { return lab.Result{ExitCode: min(berth(commandLine).ExitCode, 1)} }
		assertBreaks(t, "exit-codes", describeExitCodes(lenient), "absent.yaml exits with 2")
	})
	t.Run("JSON", func(t *testing.T) {
		requireKept(t, "json", describeJSON(t, berth))

		assertBreaks(t, "json", describeJSON(t, berth.printing(`"verdict"`, `"outcome"`)), "explain operations[].verdict")
		assertBreaks(t, "json", describeJSON(t, berth.printing(`"same":false`, `"same":"no"`).printing(`"same":true`, `"same":"yes"`)),
			"replay verification.same")
	})
	t.Run("metrics", func(t *testing.T) {
		requireKept(t, "metrics", describeMetrics(t, metrics))

		for from, to := range map[string]string{"berth_leader": "berth_leading", "machine=": "kind=", `"PodBound"`: `"Bound"`} {
			assertBreaks(t, "metrics", describeMetrics(t, strings.ReplaceAll(metrics, from, to)), from)
		}
	})
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func describeExitCodes(berth program) promises {
	described := promises{}
	for _, commandLine := range slices.Concat(withJSON, withoutJSON) {
		described.Insert(fmt.Sprintf("berth %s exits with %d", commandLine, berth(commandLine).ExitCode))
	}
	return described
}

func describeJSON(t *testing.T, berth program) promises {
	t.Helper()
	described := promises{}
	for _, commandLine := range withJSON {
		command, _, _ := strings.Cut(commandLine, " ")
		result := berth(commandLine + " -o json")
		require.NotEmpty(t, result.Stdout, "berth %s: %s", commandLine, result.Stderr)
		for decoder := json.NewDecoder(strings.NewReader(result.Stdout)); decoder.More(); {
			var document any
			require.NoError(t, decoder.Decode(&document), commandLine)
			walkJSON("", document, func(path string, value any) {
				if value != nil {
					described.Insert(command + " " + path + " " + jsonType(value))
				}
				if path == "steps[].kind" || path == "moves[].kind" {
					described.Insert(fmt.Sprint(command, " ", path, " can be ", value))
				}
			})
		}
	}
	return described
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case float64:
		return "number"
	}
	return fmt.Sprintf("%T", value)
}

// describeMetrics lists the series of a daemon that has seen no operation, with their types and buckets.
func describeMetrics(t *testing.T, exposition string) promises {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(exposition))
	require.NoError(t, err)
	described := promises{}
	for name, family := range families {
		if !strings.HasPrefix(name, "berth_") {
			continue
		}
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				if name == "berth_build_info" {
					labels = append(labels, label.GetName())
					continue
				}
				labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), label.GetValue()))
			}
			described.Insert(fmt.Sprintf("%s{%s} %s", name, strings.Join(labels, ","), strings.ToLower(family.GetType().String())))
			for _, bucket := range series.GetHistogram().GetBucket() {
				described.Insert(fmt.Sprint(name, " has the bucket ", bucket.GetUpperBound()))
			}
		}
	}
	return described
}
