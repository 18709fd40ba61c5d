// Package foresight_test holds berth check to what then happens. It makes random nodes and manifests from seeds, checks each
// manifest with the built command, and submits it to a control plane on which berth is not running.
package foresight_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

func TestMain(m *testing.M) { lab.Main(m) }

// localRepo is on a node's own disk, with one volume for each namespace. lab.Repo is off the cluster.
const localRepo = "local"

const definitions = `
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: padded, annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}}
spec:
  serviceVersion: 1.0.0
  podManagementPolicy: Parallel
  volumes: [{name: data}]
  runtime:
    initContainers: [{name: prepare, image: db, resources: {requests: {cpu: 1800m}}}]
    containers:
    - {name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}
    - {name: pool, image: db, resources: {limits: {cpu: 700m}}}
---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: ported, annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}}
spec:
  serviceVersion: 1.0.0
  podManagementPolicy: OrderedReady
  volumes: [{name: data}]
  runtime:
    containers:
    - {name: db, image: db, ports: [{name: db, containerPort: 3306, hostPort: 3306}], volumeMounts: [{name: data, mountPath: /data}]}
---
apiVersion: apps.kubeblocks.io/v1
kind: ClusterDefinition
metadata: {name: staged, annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}}
spec:
  topologies:
  - name: staged
    components: [{name: db, compDef: padded}, {name: monitor, compDef: ordered}]
    orders: {provision: [monitor, db]}
`

// chosenSeeds reads a list such as "1-40,57". Seed 2 needs the real manager: it has an instance template under
// OrderedReady, whose pods the stand-in makes first and KubeBlocks last.
func chosenSeeds(t *testing.T) (seeds []int) {
	for span := range strings.SplitSeq(cmp.Or(os.Getenv("BERTH_FORESIGHT_SEEDS"), "1,3,4"), ",") {
		from, to, _ := strings.Cut(span, "-")
		for seed := number(t, from); seed <= number(t, cmp.Or(to, from)); seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

func number(t *testing.T, text string) int {
	value, err := strconv.Atoi(text)
	require.NoError(t, err)
	return value
}

// Each seed gets a namespace and nodes of its own, and gives about five cases.
func TestCheckSaysWhatThenHappens(t *testing.T) {
	chosen := chosenSeeds(t)
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(1)})
	l.Apply(definitions)
	run := &trial{t: t, Lab: l, observer: observe(t, l), gates: serveGates(t, l), counts: map[string]int{}}
	if run.engines = l.Real && os.Getenv("KUBEBLOCKS_ENGINES") != ""; run.engines {
		l.InstallEngines(lab.PostgreSQL, lab.Redis)
	}
	local := lab.BackupRepo(sim.Local)
	local.Name = localRepo
	l.Repos.Create(local)
	l.RunRepo(lab.ObjectStorage)
	l.Repos.WaitPhase(localRepo, kb.Ready)

	seeds := make(chan int, len(chosen))
	for _, seed := range chosen {
		seeds <- seed
	}
	close(seeds)
	var workers sync.WaitGroup
	for range number(t, cmp.Or(os.Getenv("BERTH_FORESIGHT_WORKERS"), "4")) {
		workers.Go(func() {
			for seed := range seeds {
				newSite(run, seed).play()
			}
		})
	}
	workers.Wait()

	for _, row := range slices.Sorted(maps.Keys(run.counts)) {
		t.Logf("%4d  %s", run.counts[row], row)
	}
	t.Logf("%d cases against %s, %d of them undecided", run.cases, lab.Release(t), run.undecided)
	assert.GreaterOrEqual(t, run.cases, 2*len(chosen))
	assert.LessOrEqual(t, run.undecided, (run.cases+9)/10, "at most a tenth may be undecided")
}

// trial is one run over many seeds.
type trial struct {
	*lab.Lab
	t        *testing.T
	observer *observer
	gates    *gates
	engines  bool

	mu               sync.Mutex
	counts           map[string]int
	cases, undecided int
}

// forecast is what a case needs of the command's output.
type forecast struct {
	Ending   fsm.Ending
	Findings []struct {
		Reason, Cause string
		ByChance      bool
		Example       []choice
	}
}

func (f forecast) byChance() bool {
	for _, found := range f.Findings {
		if !found.ByChance {
			return false
		}
	}
	return len(f.Findings) > 0
}

// allows reports whether an outcome agrees with the forecast. The scheduler has been led through its example, if it has
// one, so only what nothing steers is left open: a race within KubeBlocks, and which replica becomes the primary.
func (f forecast) allows(happened outcome) bool {
	switch f.Ending {
	case fsm.EndsWell:
		return happened == endedWell
	case fsm.EndsTogether:
		return happened == endedTogether
	case fsm.Sticks:
		return happened == stuck || f.byChance() && f.Findings[0].Reason == string(model.RestoreWouldNotFit) && happened == endedWell
	case fsm.NeedsDaemon:
		return happened == repaired || f.byChance() && (happened == endedWell || happened == misplaced)
	case fsm.Fails:
		return happened == failed
	}
	return f.Ending == fsm.CannotTell
}

func (r *trial) record(s *site, what string, f forecast, happened outcome) {
	said, causes := string(f.Ending), []string{}
	if f.byChance() {
		said += " by chance"
	}
	for _, found := range f.Findings {
		causes = append(causes, fmt.Sprint(found.Cause, found.Example))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cases++
	r.counts["forecast "+said+", then "+string(happened)]++
	r.counts["kind "+what]++
	r.counts["definition "+s.definition]++
	if f.Ending == fsm.CannotTell {
		r.undecided++
	}
	report := r.t.Logf
	if !f.allows(happened) {
		report = r.t.Errorf
		what = "DISAGREES: " + what
		causes = append(causes, r.observer.describe(s.namespace))
	}
	report("case %d, seed %d, %s, %s: %s, then %s. %s", r.cases, s.seed, s.definition, what, said, happened, strings.Join(causes, " "))
}
