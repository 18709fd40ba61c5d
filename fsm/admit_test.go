package fsm_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// admission is the answer to a review.
type admission struct {
	// told has the class and the reason of each notice.
	told     []string
	says     string
	mutation *model.Mutation
	subject  store.Key
	reads    []model.Read
}

func (s *scenario) admit(review model.Review) admission {
	review.Now = s.now
	var a admission
	var decisions []model.Decision
	decisions, a.reads = fsm.Admit(s.settings, s.snapshot(), review)
	for _, d := range decisions {
		a.told, a.says = append(a.told, string(d.Notice.Class)+" "+string(d.Notice.Reason)), a.says+d.Notice.Message
		if d.Notice.Mutation != nil {
			a.mutation, a.subject = d.Notice.Mutation, d.Subject.Key
		}
	}
	return a
}

// unstored takes a fact out of the scenario, and returns it as its creation would show it.
func unstored[F store.Fact](s *scenario, name string) F {
	f := get[F](s, name)
	s.remove(f)
	f.Metadata().UID, f.Metadata().Created = "", 0
	if pod, is := any(f).(*store.Pod); is {
		pod.Node, pod.Phase, pod.Unschedulable = "", "", false
	}
	return f
}

func (s *scenario) admitPod(name string) admission {
	return s.admit(model.Review{Pod: unstored[*store.Pod](s, name)})
}

func (s *scenario) admitJob(name string) admission {
	return s.admit(model.Review{Job: unstored[*store.Job](s, name), Pod: unstored[*store.Pod](s, name+"-pod")})
}

// withheld is a change to a scenario after which nothing may be changed at admission, and what is told instead.
type withheld struct {
	change func(*scenario)
	told   string
}

func leftAlone(admit func(*scenario) admission) func(*scenario, withheld) {
	return func(s *scenario, c withheld) {
		c.change(s)
		a := admit(s)
		assert.Nil(s.t, a.mutation)
		assert.Equal(s.t, c.told, strings.Join(a.told, ", "), a.says)
	}
}

// controls are the ways to keep berth from a repair in a namespace.
func controls(repair model.Repair, namespace string) map[string]withheld {
	return map[string]withheld{
		"dry run":           {func(s *scenario) { s.settings.DryRun = true }, "dry-run DryRun"},
		"switched off":      {func(s *scenario) { s.settings.Disabled = []model.Repair{repair} }, "refusal RepairDisabled"},
		"not followed":      {func(s *scenario) { s.settings.Namespaces = []string{"other"} }, ""},
		"namespace ignored": {func(s *scenario) { get[*store.Namespace](s, namespace).Ignored = true }, "refusal Ignored"},
	}
}

func admitReplacement(s *scenario) admission { return s.admitPod("a-db-1") }

func TestAdmissionPinsAReplacement(t *testing.T) {
	variants(t, misplaced, map[string]func(*scenario){
		"after the hand-over": func(*scenario) {},
		"before KubeBlocks has reported the hand-over": func(s *scenario) {
			s.request().Rebuilds[0].Stage = store.StagePreparing
		},
		"while its InstanceSet is paused": func(s *scenario) { get[*store.Workload](s, "a-db").Paused = true },
		"while its new claim is unbound":  func(s *scenario) { s.claim("data-a-db-1").Bound = false },
		"while its new claim is missing":  func(s *scenario) { s.remove(s.claim("data-a-db-1")) },
		"while the helper seems to take the room": func(s *scenario) {
			helper := filler("n2", 0)
			helper.Namespace, helper.Owner, s.pod("a-db-1").Spec.Requests.CPU = home, owner(s.request()), 100
			s.add(helper)
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		a := admitReplacement(s)
		assert.Equal(s.t, []string{"write PodPinned"}, a.told)
		assert.Equal(s.t, &model.Mutation{Hostname: "n2"}, a.mutation)
		assert.Equal(s.t, store.KeyOf(s.request()), a.subject)
		assert.Equal(s.t, []model.Read{{Key: a.subject}}, a.reads)
	})
}

func TestAdmissionPinsAReplacementWhileTheInformerShowsTheOldPod(t *testing.T) {
	s := rebuilding(t, "network", apartFrom("a"), store.RebuildItem{Target: "n2", InPlace: true, Stage: store.StagePreparing})
	old := s.pod("a-db-1")
	s.recreate(1, "second")
	pod := unstored[*store.Pod](s, "a-db-1")
	s.add(old)
	assert.Equal(t, &model.Mutation{Hostname: "n2"}, s.admit(model.Review{Pod: pod}).mutation)
}

func TestAdmissionDoesNotPin(t *testing.T) {
	cases := map[string]withheld{
		"a second time":            {func(s *scenario) { s.pod("a-db-1").Spec.NodeSelector = pairs(hostname, "n2") }, ""},
		"a pod with another pin":   {func(s *scenario) { s.pod("a-db-1").Spec.NodeSelector = pairs(hostname, "n1") }, ""},
		"for another instance":     {func(s *scenario) { s.request().Rebuilds[0].Instance = "a-db-0" }, ""},
		"with no target":           {func(s *scenario) { s.request().Rebuilds[0].Target = "" }, ""},
		"to a node that is gone":   {func(s *scenario) { s.remove(s.node("n2")) }, ""},
		"for a queued request":     {func(s *scenario) { s.request().Phase = "Pending" }, ""},
		"for a finished instance":  {func(s *scenario) { s.request().Rebuilds[0].Stage = store.StageSucceeded }, ""},
		"for a deleted request":    {func(s *scenario) { s.request().Deleting = true }, "refusal RequestDeleted"},
		"on a release with no pin": {func(s *scenario) { s.request().Rebuilds[0].Unpinned = true }, "refusal PinUnsupported"},
		"an ignored Cluster's pod": {func(s *scenario) { get[*store.Cluster](s, "a").Ignored = true }, "refusal Ignored"},
		"for an ignored request":   {func(s *scenario) { s.request().Ignored = true }, "refusal Ignored"},
		"an ignored pod":           {func(s *scenario) { s.pod("a-db-1").Ignored = true }, "refusal Ignored"},
		"to a cordoned node":       {func(s *scenario) { s.node("n2").Cordoned = true }, "refusal DatabaseWouldNotFit"},
		"to a full node": {func(s *scenario) {
			s.pod("a-db-1").Spec.Requests.CPU = 100
			s.add(filler("n2", 0))
		}, "refusal DatabaseWouldNotFit"},
		"away from its volume": {func(s *scenario) { s.provision(newClaim(home, "data-a-db-1", "zonal"), "n3") }, "refusal DatabaseWouldNotFit"},
		"a pod that restarts on its old volume": {func(s *scenario) {
			s.request().Rebuilds[0].Stage = store.StagePreparing
			s.claim("data-a-db-1").Created -= 86400
		}, ""},
	}
	for _, phase := range []string{"Succeed", "Failed", "Aborted", "Cancelled"} {
		cases["for a request that is "+phase] = withheld{func(s *scenario) { s.request().Phase = phase }, ""}
	}
	maps.Copy(cases, controls(model.Repin, home))
	variants(t, misplaced, cases, leftAlone(admitReplacement))
}

func TestAdmissionReadsTheClaimsBeforeItSaysNo(t *testing.T) {
	s := misplaced(t)
	s.provision(newClaim(home, "data-a-db-1", "local"), "n1")
	assert.Contains(t, admitReplacement(s).reads, model.Read{Key: store.KeyOf(s.claim("data-a-db-1"))})
}

func TestAdmissionReadsNothingForAnOrdinaryPod(t *testing.T) {
	s := misplaced(t)
	s.request().Phase = "Succeed"
	assert.Equal(t, admission{}, admitReplacement(s))
}

func TestAdmissionCorrectsTheHostnameOfANewReplica(t *testing.T) {
	a := mislabelled(t).admitPod("a-db-2")
	assert.Equal(t, []string{"write HostnameCorrected"}, a.told)
	assert.Equal(t, &model.Mutation{Hostname: "ip-3"}, a.mutation)

	variants(t, mislabelled, map[string]withheld{
		"unless no other copy is available": {func(s *scenario) { s.pod("a-db-0").Ready = false }, "refusal NoOtherCopy"},
		"unless two nodes have that label":  {func(s *scenario) { s.node("n1").Labels[hostname] = "ip-3" }, "refusal PinUnsupported"},
	}, leftAlone(func(s *scenario) admission { return s.admitPod("a-db-2") }))
}

func admitInstaller(s *scenario) admission { return s.admitJob("install-redis-addon") }

func TestAdmissionWaivesTheControllersRule(t *testing.T) {
	first := &model.Mutation{Waived: []int{0}}
	a := admitInstaller(stuckAddon(t))
	assert.Equal(t, []string{"write RuleWaived"}, a.told)
	assert.Equal(t, first, a.mutation)
	assert.Equal(t, store.Key{Kind: store.KindAddon, Name: "redis"}, a.subject)
	assert.Equal(t, []model.Read{{Key: a.subject}}, a.reads)
	assert.Contains(t, a.says, "The pod of Job install-redis-addon inherited")

	assert.Equal(t, first, stuckAddon(t).admitPod(installer).mutation, "the pod of a Job that slipped through")
	assert.Equal(t, first, stuckPreCheck(t).admitJob("pre-check").mutation)

	s := stuckPreCheck(t)
	get[*store.StorageClass](s, "local").WaitsForPod = false
	assert.Equal(t, first, s.admitJob("pre-check").mutation, "a claim that is about to bind hides nothing")

	s = stuckAddon(t)
	s.pod(installer).Spec.Policy = apart(term(zone, "app", "batch"), firstTerm(controllerRule()))
	s.add(run(newPod(system, "batch-a", labelled("app", "batch"), store.Policy{}), "n1"))
	assert.Equal(t, &model.Mutation{Waived: []int{1}}, admitInstaller(s).mutation, "the user's rule stays")
}

func TestAdmissionPinsAHelperIfTheWaiverWouldOpenOtherNodes(t *testing.T) {
	guarded := func(t *testing.T) *scenario {
		s := stuckAddon(t)
		s.pod("kubeblocks-n1").Controller, s.pod("kubeblocks-n2").Controller = false, false
		return s
	}
	assert.Nil(t, admitInstaller(guarded(t)).mutation, "a template serves later pods too")
	assert.Equal(t, &model.Mutation{Waived: []int{0}, Hostname: "n3"}, guarded(t).admitPod(installer).mutation)
}

func TestAdmissionDoesNotWaive(t *testing.T) {
	cases := map[string]withheld{
		"a second time":              {func(s *scenario) { s.pod(installer).Spec.Policy = apart() }, ""},
		"a rule that leaves a node":  {func(s *scenario) { s.remove(s.pod("kubeblocks-n3")) }, ""},
		"where no node has room":     {func(s *scenario) { s.add(filler("n1", 1), filler("n2", 1), filler("n3", 1)) }, ""},
		"for an Addon that is gone":  {func(s *scenario) { s.remove(get[*store.Addon](s, "redis")) }, ""},
		"for a Job that is unwanted": {func(s *scenario) { get[*store.Addon](s, "redis").Phase = "Disabling" }, "refusal HarmfulIfLate"},
		"for an ignored Addon":       {func(s *scenario) { get[*store.Addon](s, "redis").Ignored = true }, "refusal Ignored"},
		"for another scheduler":      {func(s *scenario) { s.pod(installer).Spec.SchedulerName = "volcano" }, "refusal OtherScheduler"},
		"a rule that a user meant": {func(s *scenario) {
			for _, pod := range s.pods("kubeblocks-") {
				pod.Spec.Affinity = nil
			}
		}, ""},
		"where the controllers' own rule repels the pod": {func(s *scenario) {
			s.pod(installer).Labels = s.pod(installer).Labels.With("app.kubernetes.io/name", "kubeblocks")
		}, ""},
	}
	maps.Copy(cases, controls(model.Place, system))
	variants(t, stuckAddon, cases, leftAlone(admitInstaller))
}

func admitHelper(s *scenario) admission { return s.admitPod(rebuildHelper) }

func TestAdmissionFreesARebuildsHelper(t *testing.T) {
	s := repelledHelper(t)
	a := admitHelper(s)
	assert.Equal(t, &model.Mutation{Waived: []int{0}}, a.mutation)
	for _, proof := range []store.Fact{s.request(), s.pod("a-db-0"), s.pod("a-db-1")} {
		assert.Contains(t, a.reads, model.Read{Key: store.KeyOf(proof)})
	}

	s = repelledHelper(t)
	s.node("n2").Labels[hostname] = "ip-2"
	s.provision(s.claim("data-a-db-1"), "n2")
	assert.Equal(t, &model.Mutation{Waived: []int{0}, Hostname: "ip-2"}, admitHelper(s).mutation)
}

func TestAdmissionLeavesARebuildsHelperBlocked(t *testing.T) {
	cases := map[string]withheld{
		"of the primary":       {func(s *scenario) { s.giveRoles("reader", "writer") }, "refusal HoldsPrimaryRole"},
		"with no other copy":   {func(s *scenario) { s.pod("a-db-0").Ready = false }, "refusal NoOtherCopy"},
		"of a healthy replica": {func(s *scenario) { s.request().Force = false }, "refusal InstanceHealthy"},
		"by another replica":   {func(s *scenario) { s.pod("a-db-0").Node = "n2" }, ""},
		"by the old pod's own rule": {func(s *scenario) {
			s.pod(rebuildHelper).Labels = databaseLabels("a").With(store.LabelManagedBy, "kubeblocks-dataprotection")
		}, ""},
	}
	maps.Copy(cases, controls(model.Place, home))
	variants(t, repelledHelper, cases, leftAlone(admitHelper))
}

// renamedAt is where the usual rule of a Cluster names a cluster.
const renamedAt = "/spec/componentSpecs/0/schedulingPolicy/affinity/podAntiAffinity/" +
	"requiredDuringSchedulingIgnoredDuringExecution/0/labelSelector/matchLabels/app.kubernetes.io~1instance"

// update submits the Cluster new with another policy.
func (s *scenario) update(policy store.Policy, review model.Review) admission {
	review.Stored = get[*store.Cluster](s, "new")
	review.Cluster = clone(review.Stored)
	review.Cluster.Policies[0].Policy = policy
	return s.admit(review)
}

func TestAdmissionKeepsARenamedSelector(t *testing.T) {
	s := halfRepaired(t)
	a := s.update(apartFrom("old"), model.Review{})
	assert.Equal(t, []string{"write SelectorsKept"}, a.told)
	require.Equal(t, []model.Edit{{Path: renamedAt, From: "old", To: "new"}}, a.mutation.Edits)
	assert.JSONEq(t, `{"namespace":"default","cluster":"old","rules":["a1b981d5f7b12c64"]}`, asJSON(t, a.mutation.Renamed),
		"Clusters store this, so it must never change")

	t.Log("the note outlives the Backup and the restore")
	noted := model.Review{Renamed: a.mutation.Renamed}
	s.remove(get[*store.Backup](s, "nightly"), s.restore())
	get[*store.Cluster](s, "new").Restoring = nil
	assert.Nil(t, s.update(apartFrom("old"), model.Review{}).mutation)
	assert.Equal(t, a.mutation, s.update(apartFrom("old"), noted).mutation)

	t.Log("whatever else the update changes goes through")
	wider := apart(term(zone, store.LabelCluster, "old"), firstTerm(apartFrom("old")))
	wider.Tolerations = toleration(dataTaint)
	moved := strings.Replace(renamedAt, "Execution/0", "Execution/1", 1)
	assert.Equal(t, []model.Edit{{Path: moved, From: "old", To: "new"}}, s.update(wider, noted).mutation.Edits)
	for name, policy := range map[string]store.Policy{
		"no change":             apartFrom("new"),
		"no rule":               {},
		"another topology":      apart(term(corev1.LabelTopologyZone, store.LabelCluster, "old", store.LabelComponent, "db")),
		"a third cluster":       apartFrom("third"),
		"both clusters, listed": apart(firstTerm(apartFrom("new")), firstTerm(apartFrom("old"))),
	} {
		assert.Equal(t, admission{}, s.update(policy, noted), name)
	}
}

func TestAdmissionDoesNotKeep(t *testing.T) {
	cases := map[string]withheld{
		"what was never renamed":       {func(s *scenario) { s.setPolicy(apartFrom("old")) }, ""},
		"a rule that the Backup lacks": {func(s *scenario) { get[*store.Backup](s, "nightly").Policies = nil }, ""},
		"in an ignored Cluster":        {func(s *scenario) { get[*store.Cluster](s, "new").Ignored = true }, "refusal Ignored"},
	}
	maps.Copy(cases, controls(model.Rewrite, home))
	variants(t, halfRepaired, cases, leftAlone(func(s *scenario) admission { return s.update(apartFrom("old"), model.Review{}) }))
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
