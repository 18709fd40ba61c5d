package metrics

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

const root = "../../../../"

var (
	metricName = regexp.MustCompile(`\b[a-z]+_[a-z_]+\b(\(?)`)
	matcher    = regexp.MustCompile(`(\w+)=(~?)("[^"]*")`)
	grouping   = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	word       = regexp.MustCompile(`\w+`)
)

func everySeries() []string {
	m := New("v1")
	m.TrackQueue("facts", func() int { return 0 })
	m.TrackLogGaps(func() uint64 { return 0 })
	m.TrackAdmission(func() float64 { return 0 })
	var operations []model.Operation
	for _, harm := range model.Harms() {
		operations = append(operations, harmed(string(harm), harm, time.Minute))
	}
	for _, machine := range fsm.Machines() {
		op := harmed("by-"+string(machine), model.OperationStuck, time.Minute)
		op.Machine = machine
		operations = append(operations, op)
	}
	m.SetOperations(operations, empty)
	m.SetFleet(fsm.Fleet{Clusters: []fsm.ClusterForecast{weak("orders", fsm.WeaknessKinds()...)}}, time.Now())
	return slices.Collect(maps.Keys(scrape(m)))
}

// unknownIn lists the metrics, labels and label values of a query that berth does not serve.
func unknownIn(query string, served []string) (unknown []string) {
	var selected strings.Builder
	for _, name := range metricName.FindAllStringSubmatch(grouping.ReplaceAllString(query, ""), -1) {
		if isFunction := name[1] != ""; isFunction {
			continue
		}
		before := selected.Len()
		for _, series := range served {
			if series == name[0] || strings.HasPrefix(series, name[0]+"{") {
				selected.WriteString(series)
			}
		}
		if selected.Len() == before {
			unknown = append(unknown, name[0])
		}
	}
	need := func(label, text string) {
		// Prometheus adds job and instance.
		if label != "job" && label != "instance" && !strings.Contains(selected.String(), text) {
			unknown = append(unknown, text)
		}
	}
	for _, match := range matcher.FindAllStringSubmatch(query, -1) {
		need(match[1], match[0])
	}
	for _, group := range grouping.FindAllStringSubmatch(query, -1) {
		for _, label := range word.FindAllString(group[1], -1) {
			need(label, label+"=")
		}
	}
	return unknown
}

func TestTheDashboardAndTheAlertsUseWhatIsServed(t *testing.T) {
	type query struct{ Expr string }
	var shipped struct {
		Panels []struct{ Targets []query }
		Groups []struct{ Rules []query }
	}
	for _, file := range []string{"dashboard.json", "alerts.yaml"} {
		content, err := os.ReadFile(root + "deploy/helm/berth/files/" + file)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(content, &shipped))
	}
	require.NotEmpty(t, shipped.Panels)
	require.Len(t, shipped.Groups, 1)
	queries := shipped.Groups[0].Rules
	for _, panel := range shipped.Panels {
		require.NotEmpty(t, panel.Targets)
		queries = append(queries, panel.Targets...)
	}

	served := everySeries()
	for _, query := range queries {
		assert.Contains(t, query.Expr, "berth_")
		assert.Empty(t, unknownIn(query.Expr, served), query.Expr)
	}
	assert.Equal(t, []string{"berth_repair_total", `reason="Exhausted"`, "machine="},
		unknownIn(`rate(berth_repair_total[1m]) + sum by (job, machine) (berth_refusals_total{reason="Exhausted"})`, served),
		"the control: each kind of mistake is found")
}

func TestEveryMetricIsDocumented(t *testing.T) {
	page, err := os.ReadFile(root + "docs/metrics.md")
	require.NoError(t, err)
	var served, documented []string
	for _, series := range everySeries() {
		if name := regexp.MustCompile(`^(berth_\w+?)(_bucket|_sum|_count)?(\{|$)`).FindStringSubmatch(series); name != nil {
			served = append(served, name[1])
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(berth_\\w+)`").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, row[1])
	}
	slices.Sort(served)
	assert.ElementsMatch(t, slices.Compact(served), documented)
}
