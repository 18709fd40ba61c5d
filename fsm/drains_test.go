package fsm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// pool is a scenario of five nodes whose daemon has --on-drain. It makes the writes that change no pod.
type pool struct {
	*scenario
	// behind names the standbys that lag.
	behind []string
	// barred is nil unless the pool also makes bars.
	barred map[string]bool
	made   []model.Verb
}

func newPool(t *testing.T, mode store.DrainMode) *pool {
	p := &pool{scenario: newScenario(t, append(threeNodes(), newNode("n4", "b"), newNode("n5", "b"))...)}
	p.settings.OnDrain, p.settings.Mover = mode, "the daemon"
	p.add(&store.ComponentDefinition{Meta: meta("", "postgresql"), Service: store.Service{ServiceKind: "postgresql"}})
	return p
}

// addPostgreSQL has its primary on the first node.
func (p *pool) addPostgreSQL(name, class string, nodes ...string) {
	workload := p.addDatabase(name, class, apartFrom(name), nodes...)
	workload.Roles = []string{"primary", "secondary"}
	component := get[*store.Component](p.scenario, workload.Name)
	component.Definition, component.Phase = "postgresql", "Running"
	component.Claims = []store.ClaimTemplate{{Name: "data", ClaimSpec: newClaim(home, "", class).ClaimSpec}}
	p.promote(name + "-db-0")
}

func (p *pool) promote(primary string) {
	for _, pod := range p.pods(p.pod(primary).Owner.Name) {
		pod.Labels = pod.Labels.With(store.LabelRole, map[bool]string{true: "primary", false: "secondary"}[pod.Name == primary])
	}
}

// goOn lets some seconds pass, and stops early at a write that it does not make.
func (p *pool) goOn(seconds int) {
	p.t.Helper()
	for range seconds {
		for p.after(time.Second); len(p.actions) > 0; {
			a := p.actions[0]
			if a.Verb != model.Ask && p.verify(a) != nil {
				p.finish(a, model.Stale)
				continue
			}
			result := model.Result{Serial: a.Serial, Outcome: model.Written}
			if !p.carryOut(a, &result) {
				return
			}
			p.made, p.actions = append(p.made, a.Verb), p.actions[1:]
			p.step(result)
		}
	}
}

func (p *pool) carryOut(a *model.Action, result *model.Result) bool {
	switch a.Verb {
	case model.Ask:
		result.Survey = new(model.Survey)
		for _, question := range a.Execs {
			primary := p.pod(question.Pod.Name).Labels.Get(store.LabelRole) == "primary"
			answer := model.Answer{Pod: question.Pod, Primary: primary, Following: !primary, History: "1", Position: 100}
			answer.Barred = p.barred[question.Pod.Name]
			if slices.Contains(p.behind, question.Pod.Name) {
				answer.Position = uint64(len(p.made) % 100)
			}
			result.Survey.First, result.Survey.Second = append(result.Survey.First, answer), append(result.Survey.Second, answer)
		}
	case model.HoldPods, model.ReleasePod:
		p.add(a.Budget)
	case model.Bar, model.LiftBar:
		if p.barred == nil {
			return false
		}
		p.barred[a.Object.Name] = a.Verb == model.Bar
	case model.RemoveBudget:
		delete(p.facts, a.Object.Key)
	case model.BeginMove, model.NoteMove, model.RenewMove, model.EndMove:
		get[*store.Cluster](p.scenario, a.Object.Name).Move = a.Move
	default:
		return false
	}
	return true
}

func (p *pool) held(cluster string) []string {
	if budget, exists := p.facts[store.Key{Kind: store.KindBudget, Namespace: home, Name: "berth-" + cluster + "-db"}]; exists {
		return budget.(*store.Budget).Hold.Pods
	}
	return nil
}

func (p *pool) moveOf(cluster string) *store.Move {
	return get[*store.Cluster](p.scenario, cluster).Move
}

func (p *pool) toldNode(node string, reason model.Reason) string {
	p.t.Helper()
	at := slices.IndexFunc(p.notices, func(n model.Notice) bool {
		return n.Reason == reason && slices.Contains(n.Nodes, store.RefOf(p.node(node)))
	})
	require.NotEqual(p.t, -1, at, "%v\n%s", p.notices, p.describe())
	return p.notices[at].Message
}

var allOfA = []string{"a-db-0", "a-db-1", "a-db-2"}

func threeReplicas(t *testing.T, mode store.DrainMode, class string) *pool {
	p := newPool(t, mode)
	p.addPostgreSQL("a", class, "n1", "n2", "n3")
	p.goOn(1)
	return p
}

func TestEveryReplicaIsHeldBeforeAnyDrain(t *testing.T) {
	p := threeReplicas(t, store.DrainMove, "local")
	budget := get[*store.Budget](p.scenario, "berth-a-db")
	assert.Equal(t, allOfA, budget.Hold.Pods)
	assert.EqualValues(t, 3, budget.Hold.MinAvailable)

	p.promote("a-db-1")
	p.goOn(60)

	assert.Equal(t, []model.Verb{model.HoldPods}, p.made, "neither a failover nor time changes the hold, and no engine is asked")
	assert.Empty(t, p.notices)
	assert.Empty(t, p.engine.Operations())
}

func TestNoBudgetIsMadeOrLeft(t *testing.T) {
	cases := map[string]func(*pool){
		"the mode is off":        func(p *pool) { p.settings.OnDrain = store.DrainOff },
		"the Cluster is ignored": func(p *pool) { get[*store.Cluster](p.scenario, "a").Ignored = true },
		"the Cluster is deleted": func(p *pool) {
			p.remove(get[*store.Cluster](p.scenario, "a"), get[*store.Component](p.scenario, "a-db"))
		},
		"the component has no data": func(p *pool) { get[*store.Component](p.scenario, "a-db").Claims = nil },
	}
	for name, change := range cases {
		t.Run(name, func(t *testing.T) {
			p := threeReplicas(t, store.DrainMove, "local")
			require.NotEmpty(t, p.held("a"))
			change(p)
			p.restart()
			p.goOn(5)
			assert.Empty(t, p.held("a"))
		})
	}
	t.Run("a dry run", func(t *testing.T) {
		p := newPool(t, store.DrainMove)
		p.settings.DryRun = true
		p.addPostgreSQL("a", "local", "n1", "n2", "n3")
		p.goOn(5)
		assert.Empty(t, p.made)
	})
}

func TestADaemonWithTheModeOffLeavesAnInstalledOnesBudgets(t *testing.T) {
	p := newPool(t, store.DrainMove)
	p.settings.BudgetOwner = &store.Owner{Kind: "ClusterRole", Name: "berth-budgets", UID: "uid"}
	p.addPostgreSQL("a", "local", "n1", "n2", "n3")
	p.goOn(1)

	p.settings.OnDrain, p.settings.BudgetOwner = store.DrainOff, nil
	p.restart()
	p.goOn(5)

	assert.Equal(t, allOfA, p.held("a"))
}

func TestAStandbyIsReleasedOnlyWhileTheOthersAreCopies(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "local")
	p.behind, p.node("n2").Cordoned = []string{"a-db-2"}, true
	p.goOn(45)
	assert.Equal(t, allOfA, p.held("a"))
	assert.Regexp(t, "a-db-2 is no copy.*kubectl annotate .*n2.* berth/let-go=true", p.toldNode("n2", model.NotProven))

	p.behind = nil
	p.goOn(15)
	assert.Equal(t, []string{"a-db-0", "a-db-2"}, p.held("a"))

	p.behind = []string{"a-db-2"}
	p.goOn(15)
	assert.Equal(t, allOfA, p.held("a"), "it is held again")
}

func TestAReleasedPodThatIsPromotedIsHeldAtOnce(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "network")
	p.node("n2").Cordoned = true
	p.goOn(3)
	require.NotContains(t, p.held("a"), "a-db-1")

	p.promote("a-db-1")
	p.step()

	assert.Equal(t, allOfA, p.action(model.HoldPods, "berth-a-db").Budget.Hold.Pods)
}

func TestTwoLeavingStandbysAreReleasedInTurn(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "network")
	p.node("n2").Cordoned, p.node("n3").Cordoned = true, true
	seen := map[string]bool{}
	for range 300 {
		p.goOn(1)
		require.GreaterOrEqual(t, len(p.held("a")), 2)
		seen[fmt.Sprint(p.held("a"))] = true
	}
	assert.True(t, seen["[a-db-0 a-db-1]"] && seen["[a-db-0 a-db-2]"], seen)
}

func TestAPrimaryHandsOverBeforeItIsReleased(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "local")
	p.node("n1").Cordoned = true
	p.goOn(10)
	handover := p.action(model.HandOver, "a-db-0")
	assert.Equal(t, allOfA, p.held("a"))

	p.promote(handover.Pod)
	p.finish(handover, model.Written)
	p.goOn(10)

	assert.Nil(t, p.moveOf("a"))
	assert.Equal(t, []string{"a-db-1", "a-db-2"}, p.held("a"))
}

func TestAPrimaryStaysWhileEveryNodeIsLeaving(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "network")
	for _, name := range []string{"n1", "n2", "n3"} {
		p.node(name).Cordoned = true
	}
	p.goOn(100)
	assert.NotContains(t, p.made, model.BeginMove)
	assert.Contains(t, p.held("a"), "a-db-0")
	assert.Contains(t, p.toldNode("n1", model.HoldsPrimaryRole), "Drain one of those nodes first")
}

func TestEachSignOfLeavingBeginsAMoveToANodeThatStays(t *testing.T) {
	signs := map[string]func(*pool, *store.Node){
		"a cordon": func(_ *pool, node *store.Node) { node.Cordoned = true },
		"a taint": func(_ *pool, node *store.Node) {
			node.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
		},
		"drift": func(p *pool, node *store.Node) {
			node.Claim = "of-" + node.Name
			p.add(&store.NodeClaim{Meta: meta("", node.Claim), Drifted: true})
		},
	}
	for name, leave := range signs {
		t.Run(name, func(t *testing.T) {
			p := threeReplicas(t, store.DrainMove, "local")
			leave(p, p.node("n3"))
			leave(p, p.node("n4"))
			p.goOn(10)
			move := p.moveOf("a")
			require.NotNil(t, move, p.describe())
			assert.Equal(t, []string{"a-db-2", "n5", "drain"}, []string{move.Pod, move.To, string(move.For)})
			assert.Equal(t, allOfA, p.held("a"))
		})
	}
}

func TestAMoveIsUndoneWhenItsNodeStays(t *testing.T) {
	p := threeReplicas(t, store.DrainMove, "local")
	p.node("n3").Cordoned = true
	p.goOn(10)
	bar := p.action(model.Bar, "a-db-2")

	p.node("n3").Cordoned = false
	p.finish(bar, model.Stale)
	p.goOn(10)

	assert.Contains(t, p.made, model.EndMove)
	assert.Empty(t, p.actions)
}

// movedUnseen has a drain's move of a-db-1 go on to its new pod while the daemon is down for a minute.
func movedUnseen(t *testing.T) *pool {
	p := threeReplicas(t, store.DrainMove, "local")
	p.node("n2").Cordoned = true
	p.goOn(10)
	require.NotNil(t, p.moveOf("a"))
	p.restart()
	pod, claim := p.pod("a-db-1"), p.claim("data-a-db-1")
	pod.UID, pod.Node, pod.Created, claim.UID = "new", p.moveOf("a").To, store.Seconds(p.now.Unix()), "renewed"
	p.provision(claim, pod.Node)
	p.now, p.barred = p.now.Add(time.Minute), map[string]bool{}
	return p
}

// secondsReleased counts those in which a-db-1 may be evicted, out of the next five minutes.
func (p *pool) secondsReleased() (seconds int) {
	for range 300 {
		if p.goOn(1); !slices.Contains(p.held("a"), "a-db-1") {
			seconds++
		}
	}
	return seconds
}

func TestADrainerThatMissedTheNewPodWhileBerthWasDownGetsItsTurn(t *testing.T) {
	p := movedUnseen(t)
	assert.InDelta(t, 13, p.secondsReleased(), 1)
	assert.Nil(t, p.moveOf("a"))
	assert.Equal(t, map[string]bool{"a-db-1": false}, p.barred, "it was barred meanwhile")
}

func TestANewPodThatTheDatabaseNeedsIsNotReleasedLate(t *testing.T) {
	for name, change := range map[string]func(*pool){
		"it is the primary":    func(p *pool) { p.promote("a-db-1") },
		"another replica lags": func(p *pool) { p.behind = []string{"a-db-2"} },
	} {
		t.Run(name, func(t *testing.T) {
			p := movedUnseen(t)
			change(p)
			assert.Zero(t, p.secondsReleased())
			assert.Nil(t, p.moveOf("a"), "the move ends all the same")
		})
	}
}

func TestALastCopyTakesTheOnlyTurnAndItsSpareIsHeld(t *testing.T) {
	p := newPool(t, store.DrainMove)
	p.settings.MaxMoves = 1
	p.addPostgreSQL("a", "local", "n1", "n2", "n3")
	p.addPostgreSQL("z", "local", "n3")
	p.node("n3").Cordoned = true
	for range 20 {
		if p.goOn(1); len(p.actions) > 0 && p.actions[0].Verb == model.WritePin {
			p.actions = p.actions[1:] // the move goes no further
		}
	}
	assert.NotNil(t, p.moveOf("z"))
	assert.Nil(t, p.moveOf("a"))
	assert.Equal(t, []string{"z-db-0", "z-db-1"}, p.held("z"))
}

func TestABlockedDrainIsToldAndCanBeLetGo(t *testing.T) {
	p := threeReplicas(t, store.DrainMove, "local")
	get[*store.ComponentDefinition](p.scenario, "postgresql").ServiceKind = "kafka"
	p.node("n3").Cordoned, p.node("n3").Labels["cloud.google.com/gke-nodepool"] = true, "old"
	p.goOn(35)
	assert.Regexp(t, "cannot ask Kafka.*--without-copy.*60 minutes.*berth/let-go=true", p.toldNode("n3", model.EngineUnknown))
	assert.True(t, p.operation().Diagnosis.Blocked)

	p.node("n3").LetGo = true
	p.goOn(2)

	assert.Equal(t, []string{"a-db-0", "a-db-1"}, p.held("a"))
	assert.Empty(t, p.engine.Operations())
}

func TestAUsersBudgetGetsNoSecondBesideIt(t *testing.T) {
	p := threeReplicas(t, store.DrainProtect, "network")
	p.add(&store.Budget{Meta: meta(home, "theirs"), Allowed: 1, Selector: &metav1.LabelSelector{MatchLabels: pairs(store.LabelCluster, "a")}})
	p.add(&store.Budget{Meta: meta(home, "elsewhere"), Selector: &metav1.LabelSelector{MatchLabels: pairs(store.LabelCluster, "b")}})
	p.node("n2").Cordoned = true
	p.goOn(5)
	assert.Empty(t, p.held("a"))
	assert.Contains(t, p.toldNode("n2", model.DrainHeld), "PodDisruptionBudget theirs allows 1 eviction at present, and waits for no handover")

	p.remove(get[*store.Budget](p.scenario, "theirs"))
	p.goOn(5)
	assert.Contains(t, p.held("a"), "a-db-0")
}

func TestTheDiskOfAStoppedClusterOnALeavingNodeIsTold(t *testing.T) {
	p := threeReplicas(t, store.DrainMove, "local")
	get[*store.Cluster](p.scenario, "a").Stopped = true
	get[*store.Workload](p.scenario, "a-db").Paused = true
	p.remove(p.pod("a-db-0"), p.pod("a-db-1"), p.pod("a-db-2"))
	p.node("n2").Cordoned = true
	p.goOn(5)
	assert.Contains(t, p.toldNode("n2", model.DrainUnguarded), "data-a-db-1")
}
