package copies

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// FreshFor is the age from which a survey leads to no new step. A step that it has led to gets until usableFor.
	FreshFor  = 2 * time.Second
	usableFor = 4 * time.Second
	objectFor = 10 * time.Second
)

// Group is the replicas of one component or shard, with their engine.
type Group struct {
	Engine     *DatabaseEngine
	Component  *store.Component
	Workload   *store.Workload
	Definition *store.ComponentDefinition
	Pods       []*store.Pod
	// watchers is the component that elects the primary, if the engine has one.
	watchers *Group
	// watched is the component whose primary this one elects, if it does that.
	watched *Group
	view    *view.View
}

// GroupOf gathers the group of a Component. If berth cannot judge it, its engine has a Refusal.
func GroupOf(v *view.View, namespace, component string) Group {
	g := bareGroup(v, namespace, component)
	if watcher := g.Engine.watchedBy; watcher != nil {
		if g.watchers = g.sibling(watcher); g.watchers == nil {
			g.Engine = &DatabaseEngine{Name: g.Engine.Name,
				Refusal: wording.NoWatchers{Engine: g.Engine.Name, Watcher: watcher.Name, Component: g.Component}}
		}
	}
	if data := lists.Find(table, func(e *DatabaseEngine) bool { return e.watchedBy == g.Engine }); data != nil {
		if g.watched = g.sibling(data); g.watched == nil {
			g.Engine = &DatabaseEngine{Name: g.Engine.Name, Refusal: wording.NothingToWatch{Engine: g.Engine.Name, Watched: data.Name}}
		}
	}
	return g
}

func bareGroup(v *view.View, namespace, component string) Group {
	g := Group{
		Component: store.Get[*store.Component](v.Snap, namespace, component), Workload: store.Get[*store.Workload](v.Snap, namespace, component),
		view: v,
	}
	if g.Component == nil || g.Workload == nil {
		g.Engine = &DatabaseEngine{
			Refusal: wording.WorkloadUnseen,
		}
		return g
	}
	g.Pods = store.OwnedBy[*store.Pod](v.Snap, g.Workload.UID)
	if g.Definition = kubeblocks.DefinitionOf(v.Snap, g.Component.Definition); g.Definition != nil {
		g.Engine = engineOf(g.Definition)
	} else {
		g.Engine = &DatabaseEngine{Refusal: wording.DefinitionUnseen}
	}
	return g
}

// sibling returns the group of the same Cluster that runs an engine, or nil.
func (g Group) sibling(engine *DatabaseEngine) *Group {
	for _, other := range store.OfCluster[*store.Component](g.view.Snap, g.Component.Namespace, g.Component.Labels.Get(store.LabelCluster)) {
		if sibling := bareGroup(g.view, other.Namespace, other.Name); sibling.Engine == engine {
			return &sibling
		}
	}
	return nil
}

// Stopped reports whether a pod's server is known not to run. On a node that is not Ready, nothing is known.
func (g Group) Stopped(pod *store.Pod) bool {
	if pod == nil || pod.Node == "" || g.view.Node(pod.Node) == nil {
		return true
	}
	if pod.Ready || !g.view.NodeReady(pod.Node) {
		return false
	}
	isDown := func(c store.ContainerStatus) bool {
		return c.Name == g.Engine.container && c.State != store.ContainerRunning
	}
	return pod.Phase != corev1.PodRunning || pod.Status != nil && slices.ContainsFunc(pod.Status.Containers, isDown)
}

func (g Group) askable(pod *store.Pod) bool {
	return !pod.Deleting && !g.Stopped(pod) && g.view.NodeReady(pod.Node)
}

func (g Group) exec(pod *store.Pod, program string, args ...string) model.Exec {
	return model.Exec{Pod: store.RefOf(pod), Container: g.Engine.container, Program: program, Args: args}
}

// Consult returns how the group stands by the engine's fresh answers or, if there are none, the action that asks for them.
func (g Group) Consult() (*Standing, *model.Write) {
	if !g.Engine.Asked() {
		return g.takeAtWord(), nil
	}
	if survey := g.view.History.Survey; survey != nil && !g.view.Passed(survey.At.Add(FreshFor)) {
		return g.judge(survey), nil
	}
	ask := model.NewWrite(model.Ask, g.Component).AsStep()
	primaryName := cmp.Or(g.watched, &g).Component.Name
	for _, asked := range []*Group{&g, g.watchers, g.watched} {
		if asked == nil {
			continue
		}
		for _, pod := range lists.Filter(asked.Pods, asked.askable) {
			ask.Execs = append(ask.Execs, asked.exec(pod, asked.Engine.question, primaryName))
		}
	}
	return nil, ask
}

// Lately returns how the group stood by answers that are too old for a step and younger than some age, or nil.
func (g Group) Lately(age time.Duration) *Standing {
	if survey := g.view.History.Survey; survey != nil && !g.view.Passed(survey.At.Add(age)) {
		return g.judge(survey)
	}
	return nil
}

// ConsultFor is Consult for a machine that only needs one thing shown, and that may wait for it for days. objection says
// why a standing does not show that. While there is an objection it stands, and the engine is asked less often.
// A dry run asks nothing, and supposes that the labels are right.
func (g Group) ConsultFor(objection func(*Standing) model.Phrase) (standing *Standing, ask *model.Write, why model.Phrase) {
	if g.view.Settings.DryRun {
		return g.takeAtWord(), nil, nil
	}
	standing, ask = g.Consult()
	switch last := g.view.History.Survey; {
	case standing != nil:
		return standing, nil, objection(standing)
	case last == nil:
		return nil, ask, nil
	default:
		if why = objection(g.judge(last)); why != nil && !g.view.Passed(last.At.Add(objectFor)) {
			ask = nil
		}
		return nil, ask, why
	}
}

// takeAtWord judges by Ready and the role label, for which the definition's owner has vouched.
func (g Group) takeAtWord() *Standing {
	s := &Standing{Group: g}
	if len(g.Pods) == 0 {
		s.Doubt = wording.HasNoPod
		return s
	}
	labelled := kubeblocks.ReplicasOf(g.view, g.Pods[0])
	for _, pod := range g.Pods {
		r := Replica{Pod: pod, Copy: labelled.Available(pod), Answer: model.Answer{Primary: labelled.HoldsTopRole(pod)}}
		if !r.Copy {
			r.Why = wording.Unavailable
			r.Fault, r.Primary = r.Why.String(), false
		}
		s.Replicas = append(s.Replicas, r)
	}
	if labelled.HasTopRole() {
		s.elect()
	}
	return s.settled()
}

// Bar returns the write that bars a replica from promotion.
// It is not held up by changes to the pod: a new one changes often, just as it becomes fit to be promoted.
func (g Group) Bar(r Replica) *model.Write {
	return g.setPriority(model.Bar, r, g.Engine.barred).HoweverChanged()
}

// LiftBar gives a replica the priority that it had.
func (g Group) LiftBar(r Replica, priority string) *model.Write {
	return g.setPriority(model.LiftBar, r, priority)
}

// Bars reports whether the engine has a way to bar a replica.
func (g Group) Bars() bool { return g.Engine.setPriority != "" }

func (g Group) setPriority(verb model.Verb, r Replica, priority string) *model.Write {
	return g.instruction(verb, r.Pod, g.Engine.setPriority, priority)
}

func (g Group) instruction(verb model.Verb, pod *store.Pod, program string, args ...string) *model.Write {
	w := model.NewWrite(verb, pod).AsStep()
	w.Execs = []model.Exec{g.exec(pod, program, args...)}
	return w
}

// HandOver returns the write that passes the primary's role to a copy, or nil if that is for KubeBlocks's Switchover to do.
func (g Group) HandOver(from, to Replica) *model.Write {
	if g.Engine.handOver == nil {
		return nil
	}
	program, args := g.Engine.handOver(g, from, to)
	w := g.instruction(model.HandOver, from.Pod, program, args...)
	w.Pod = to.Pod.Name
	return w
}

// CanHandOver reports whether there is any way to pass the primary's role on.
func (g Group) CanHandOver() bool {
	return g.Engine.handOver != nil || !g.Definition.NoSwitchover
}
