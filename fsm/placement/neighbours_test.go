package placement_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

var (
	db  = labelled("app=db")
	web = labelled("app=web")
)

func unknownOperator(t *corev1.PodAffinityTerm) {
	t.LabelSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Like", Values: []string{"d"}}}
}

func TestPodAffinity(t *testing.T) {
	const lonely = "PodAffinity"
	cases{
		"by node":                {facts{pod("x", on("a1"), db)}, pod("p", near(term("app=db", host))), "ok " + lonely + " " + lonely},
		"by zone":                {facts{pod("x", on("a1"), db)}, pod("p", near(term("app=db", zone))), "ok ok " + lonely},
		"nobody to join":         {nil, pod("p", web, near(term("app=db", zone))), thrice(lonely)},
		"the first of its group": {facts{node("b1", unzoned)}, pod("p", db, near(term("app=db", zone))), "ok ok " + lonely},
		"the second of its group": {
			facts{pod("x", on("b1"), db)},
			pod("p", db, near(term("app=db", zone))),
			lonely + " " + lonely + " ok",
		},
		"first but for its former self": {facts{pod("p", on("b1"), db)}, pod("p", db, near(term("app=db", zone))), "ok ok ok"},
		"first but for a pod in no zone": {
			facts{node("b1", unzoned), pod("x", on("b1"), db)},
			pod("p", db, near(term("app=db", zone))),
			"ok ok " + lonely,
		},
		"a nominated pod may not arrive":  {facts{pod("x", nominated("a1"), db)}, pod("p", near(term("app=db", host))), thrice(lonely)},
		"a pod on a node that is no more": {facts{pod("x", on("a9"), db)}, pod("p", near(term("app=db", zone))), thrice(lonely)},
		"one pod must match every term": {
			facts{pod("x", on("a1"), db), pod("y", on("a1"), labelled("tier=1")), pod("z", on("b1"), labelled("app=db,tier=1"))},
			pod("p", near(term("app=db", zone), term("tier=1", host))), "PodAffinity+PodAffinity PodAffinity+PodAffinity ok",
		},
		"unknown operator": {nil, pod("p", near(term("", zone, unknownOperator))), thrice("Unmodelled")},
	}.run(t)
}

// Each rule is tried as the pod's own, and as that of the pod that is already there.
func TestAntiAffinityInBothDirections(t *testing.T) {
	sameRevision := func(t *corev1.PodAffinityTerm) { t.MatchLabelKeys = []string{"rev", "unset"} }
	otherRevision := func(t *corev1.PodAffinityTerm) { t.MismatchLabelKeys = []string{"rev"} }
	for name, test := range map[string]struct {
		rule   corev1.PodAffinityTerm
		other  string
		labels store.Labels
		want   bool
	}{
		"matching":                    {term("app=db", host), "ns/x", "app=db", true},
		"a longer value":              {term("app=db", host), "ns/x", "app=db2", false},
		"the value under another key": {term("app=db", host), "ns/x", "app=web,for=db", false},
		"in":                          {term("app in (a,db)", host), "ns/x", "app=db", true},
		"not in, without the label":   {term("app notin (db)", host), "ns/x", "", true},
		"exists":                      {term("app", host), "ns/x", "rev=1", false},
		"does not exist":              {term("!app", host), "ns/x", "app=", false},
		"an empty selector":           {term("", host), "ns/x", "", true},
		"no selector":                 {corev1.PodAffinityTerm{TopologyKey: host}, "ns/x", "", false},
		"another namespace":           {term("", host), "prod/x", "", false},
		"a listed namespace":          {term("", host, inNamespaces("prod")), "prod/x", "", true},
		"its own, unlisted":           {term("", host, inNamespaces("prod")), "ns/x", "", false},
		"a selected namespace":        {term("", host, inNamespacesWhere("env=live")), "prod/x", "", true},
		"its own, unselected":         {term("", host, inNamespacesWhere("env=live")), "ns/x", "", false},
		"listed or selected":          {term("", host, inNamespaces("dev"), inNamespacesWhere("env=live")), "dev/x", "", true},
		"every namespace":             {term("", host, inNamespacesWhere("")), "unknown/x", "", true},
		"an unknown one, by name":     {term("", host, inNamespacesWhere("kubernetes.io/metadata.name=unknown")), "unknown/x", "", true},
		"an unknown one, by absence":  {term("", host, inNamespacesWhere("!env")), "unknown/x", "", true},
		"a known one, by name":        {term("", host, inNamespacesWhere("kubernetes.io/metadata.name=prod")), "prod/x", "", true},
		"matchLabelKeys, equal":       {term("", host, sameRevision), "ns/x", "rev=1", true},
		"matchLabelKeys, different":   {term("", host, sameRevision), "ns/x", "rev=2", false},
		"matchLabelKeys, merged":      {term("rev in (1)", host, sameRevision), "ns/x", "rev=1", true},
		"mismatchLabelKeys, equal":    {term("", host, otherRevision), "ns/x", "rev=1", false},
		"mismatchLabelKeys, other":    {term("", host, otherRevision), "ns/x", "rev=2", true},
	} {
		t.Run(name, func(t *testing.T) {
			prod := &store.Namespace{Meta: store.Meta{Name: "prod"}, Labels: "env=live"}
			owner, other := pod("owner", on("a1"), labelled("rev=1"), awayFrom(test.rule)), pod(test.other, on("a1"), labelled(test.labels))
			own, repelled := "ok ok ok", "ok ok ok"
			if test.want {
				own, repelled = "PodAntiAffinity ok ok", "RepelledByPod ok ok"
			}
			assert.Equal(t, test.want, world(prod).Selects(owner, &test.rule, other))
			assert.Equal(t, own, verdicts(t, world(prod, other), owner))
			assert.Equal(t, own, verdicts(t, world(prod).With(other), owner))
			assert.Equal(t, repelled, verdicts(t, world(prod).With(owner), other))
			if len(test.rule.MatchLabelKeys)+len(test.rule.MismatchLabelKeys) == 0 {
				assert.Equal(t, repelled, verdicts(t, world(prod, owner), other))
			}
		})
	}
}

func TestANegativeNamespaceSelectorIsReadAsTheSchedulerReadsIt(t *testing.T) {
	excluded := &store.Namespace{Meta: store.Meta{Name: "dev"}, Labels: "env=test"}
	rule := awayFrom(term("app=db", host, inNamespacesWhere("env notin (test)")))
	cases{
		"the pod's own excludes nothing": {facts{excluded, pod("dev/x", on("a1"), db)}, pod("p", rule), "PodAntiAffinity ok ok"},
		"another pod's does":             {facts{excluded, pod("x", on("a1"), rule)}, pod("dev/p", db), "ok ok ok"},
	}.run(t)
}

func TestAntiAffinity(t *testing.T) {
	apart := awayFrom(term("app=db", zone))
	relabelled := pod("x", on("a1"), labelled("role=secondary"),
		awayFrom(term("role in (primary)", host, func(t *corev1.PodAffinityTerm) { t.MatchLabelKeys = []string{"role"} })))
	cases{
		"by zone, both ways": {
			facts{pod("x", on("a1"), db, apart)},
			pod("p", db, apart),
			"PodAntiAffinity+RepelledByPod PodAntiAffinity+RepelledByPod ok",
		},
		"nodes in no zone": {
			facts{node("a1", unzoned), node("a2", unzoned), pod("x", on("a1"), db, apart)},
			pod("p", db, apart),
			"ok ok ok",
		},
		"a terminating pod":         {facts{pod("x", on("b1"), db, terminating)}, pod("p", apart), "ok ok PodAntiAffinity"},
		"finished and unbound pods": {facts{pod("x", on("b1"), db, apart, finished), pod("y", db, apart)}, pod("p", db, apart), "ok ok ok"},
		"its own former self":       {facts{pod("p", on("a1"), db, apart)}, pod("p", db, apart), "ok ok ok"},
		"a nominated pod, on its node": {
			facts{pod("x", nominated("a1"), db, apart)},
			pod("p", db, apart),
			"PodAntiAffinity+RepelledByPod ok ok",
		},
		"nominated in a far namespace": {
			facts{pod("far/x", nominated("a1"), awayFrom(term("app=db", host, inNamespaces("ns"))))},
			pod("p", db),
			"RepelledByPod ok ok",
		},
		"keys stay as they were merged": {facts{relabelled}, pod("p", labelled("role=primary")), "RepelledByPod ok ok"},
		"no topology key":               {nil, pod("p", awayFrom(term("app=db", ""))), thrice("Unmodelled")},
		"another pod's unreadable rule": {
			facts{pod("x", on("a1"), awayFrom(term("", zone, unknownOperator)))},
			pod("p"),
			"Unmodelled Unmodelled ok",
		},
	}.run(t)
}

func TestTopologySpread(t *testing.T) {
	type rule = corev1.TopologySpreadConstraint
	const skewed, skewedInA = "TopologySpread", "TopologySpread TopologySpread "
	inA, inB := pod("x", on("a1"), db), pod("y", on("b1"), db)
	spread := func(changes ...func(*rule)) podOption { return spreading("app=db", zone, changes...) }
	taintedB := node("b1", tainted("pool", "", "NoSchedule"))
	cases{
		"uneven":              {facts{inA}, pod("p", db, spread()), skewedInA + "ok"},
		"even":                {facts{inA, inB}, pod("p", db, spread()), "ok ok ok"},
		"a wider skew":        {facts{inA}, pod("p", db, spread(func(r *rule) { r.MaxSkew = 2 })), "ok ok ok"},
		"not selected itself": {facts{inA}, pod("p", web, spread()), "ok ok ok"},
		"ScheduleAnyway":      {facts{inA}, pod("p", db, spread(func(r *rule) { r.WhenUnsatisfiable = "ScheduleAnyway" })), "ok ok ok"},
		"a terminating pod":   {facts{pod("x", on("a1"), db, terminating)}, pod("p", db, spread()), "ok ok ok"},
		"another namespace": {
			facts{pod("far/x", on("a1"), db, awayFrom(term("a", host, inNamespaces("b"))))},
			pod("p", db, spread()),
			"ok ok ok",
		},
		"an empty selector": {facts{inA}, pod("p", db, spreading("", zone)), "ok ok ok"},
		"a node in no zone": {facts{inA, node("b1", unzoned)}, pod("p", db, spread()), "ok ok " + skewed},
		"a node lacking a key": {
			facts{inA, pod("y", on("a2"), db), node("b1", unzoned)},
			pod("p", db, spreading("app=db", host), spread()),
			"ok ok " + skewed,
		},
		"too few domains":   {facts{inA, inB}, pod("p", db, spread(func(r *rule) { r.MinDomains = new(int32(3)) })), thrice(skewed)},
		"enough domains":    {facts{inA, inB}, pod("p", db, spread(func(r *rule) { r.MinDomains = new(int32(2)) })), "ok ok ok"},
		"affinity honoured": {facts{inA}, pod("p", db, selecting(zone+"=a"), spread()), "ok ok NodeSelector"},
		"affinity ignored": {
			facts{inA},
			pod("p", db, selecting(zone+"=a"), spread(func(r *rule) { r.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) })),
			skewedInA + "NodeSelector",
		},
		"taints ignored": {facts{inA, taintedB}, pod("p", db, spread()), skewedInA + "Taint"},
		"taints honoured": {
			facts{inA, taintedB},
			pod("p", db, spread(func(r *rule) { r.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) })),
			"ok ok Taint",
		},
		"matchLabelKeys": {
			facts{inA},
			pod("p", labelled("app=db,rev=2"), spread(func(r *rule) { r.MatchLabelKeys = []string{"rev"} })),
			"ok ok ok",
		},
		"a nominated pod":   {facts{pod("x", nominated("a1"), db)}, pod("p", db, spread()), skewed + " ok ok"},
		"a nominee evens":   {facts{inA, pod("y", nominated("b1"), db)}, pod("p", db, spread()), skewedInA + "ok"},
		"an unknown action": {nil, pod("p", spread(func(r *rule) { r.WhenUnsatisfiable = "Evict" })), thrice("Unmodelled")},
	}.run(t)
}

func TestDescribe(t *testing.T) {
	assert.Equal(t, "!c,a=1,b,d in (1,2),e notin (3),f=4", placement.Describe(selector("a=1,b,!c,d in (1,2),e notin (3),f in (4)")))
	assert.Equal(t, "<anything>", placement.Describe(selector("")))
	assert.Equal(t, "<nothing>", placement.Describe(nil))
	assert.Equal(t, "app like (d)", placement.Describe(term("", host, unknownOperator).LabelSelector))
}
