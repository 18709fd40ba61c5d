package simulation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// moveVerb stands for `berth move`.
const moveVerb = "move"

// command is what a printed command does.
type command struct {
	verb, resource, name string
	patch                string
}

type rebuildSpec struct {
	Type, ClusterName string
	Force             bool
	RebuildFrom       []struct {
		ComponentName string
		InPlace       bool
		Instances     []struct{ Name, TargetNodeName string }
	}
}

// parseCommand fails the seed on a command that it cannot read, which would otherwise escape the checks.
func (w *world) parseCommand(words model.Command) (c command) {
	if len(words) < 3 || words[0] != "kubectl" && (words[0] != "berth" || words[1] != moveVerb) {
		w.fail(adviceWorks, "the simulation cannot read the command %s", words)
		return c
	}
	c.verb = words[1]
	c.resource, c.name, _ = strings.Cut(words[2], "/")
	for _, word := range words {
		if patch, found := strings.CutPrefix(word, "--patch="); found {
			c.patch = patch
		}
	}
	return c
}

// diagnosisOf returns the diagnosis that says that a pod is blocked, or nil.
func (w *world) diagnosisOf(pod string) *model.Diagnosis {
	for _, op := range w.berth.Engine.Operations() {
		if op.Pod == pod && op.Diagnosis != nil && op.Diagnosis.Blocked {
			return op.Diagnosis
		}
	}
	return nil
}

// Two steps of a remedy may have no command. A person takes them only if the advice names them.
var (
	advisesRoom       = regexp.MustCompile(`(?i)\bfree (resources|some room)`)
	advisesToleration = regexp.MustCompile(`(?i)\b(tolerate|toleration of) the taint`)
)

// checkAdviceWorks has a person follow the advice on a pod, with berth stopped, if it has a command that changes anything.
func (w *world) checkAdviceWorks(name string) {
	diagnosis := w.diagnosisOf(name)
	w.stopBerth()
	followed := false
	for _, words := range diagnosis.Commands {
		w.tracef("a person runs %s", words)
		followed = w.runCommand(w.parseCommand(words)) || followed
	}
	if !followed {
		return
	}
	r := w.rebuild
	for _, node := range all[*store.Node](w) {
		if bystander := get[*store.Pod](w, "batch-"+node.Name); bystander != nil && advises(diagnosis, advisesRoom, node) {
			w.remove(bystander)
		}
		if len(r.workload().Pod.Tolerations) == 0 && len(node.Taints) > 0 && advises(diagnosis, advisesToleration, node) {
			r.tolerate([]corev1.Toleration{toleration})
		}
	}
	w.run()
	if pod := get[*store.Pod](w, name); pod == nil || pod.Node == "" || w.seen[rebuildFollowed] && !r.finished() {
		w.fail(adviceWorks, "pod %s is not where it should be after: %s %v", name, diagnosis.Advice, diagnosis.Commands)
	}
}

func advises(diagnosis *model.Diagnosis, step *regexp.Regexp, node *store.Node) bool {
	return step.MatchString(diagnosis.Advice) && strings.Contains(diagnosis.Advice, node.Name)
}

// runCommand reports whether the command changes anything.
func (w *world) runCommand(c command) bool {
	r := w.rebuild
	switch tolerations := tolerationsIn(c.patch); {
	case slices.Contains([]string{"describe", "get", "logs", "events"}, c.verb):
		return false
	case c.verb == "uncordon":
		w.saw(uncordonFollowed)
		edit(w, get[*store.Node](w, c.name), func(n *store.Node) { n.Cordoned = false })
	case c.verb == "patch" && c.resource == "clusters.apps.kubeblocks.io" && c.name == rebuilt && len(tolerations) > 0:
		w.saw(tolerationFollowed)
		r.tolerate(tolerations)
	case c.verb == moveVerb && c.resource == "pod":
		w.saw(rebuildFollowed)
		w.goal.forbidden = ""
		m := r.takingRequests()
		w.startController(m.reportPhase)
		m.person("one", c.name).comes(0).runsLeft = 1
	default:
		w.fail(adviceWorks, "the simulation cannot run %s on %s/%s %s", c.verb, c.resource, c.name, c.patch)
	}
	return true
}

// tolerationPattern finds each toleration in a patch, whether that adds one, a list of them or a whole policy.
var tolerationPattern = regexp.MustCompile(`\{"key":[^{}]*\}`)

func tolerationsIn(patch string) (tolerations []corev1.Toleration) {
	for _, text := range tolerationPattern.FindAllString(patch, -1) {
		var found corev1.Toleration
		if json.Unmarshal([]byte(text), &found) == nil && strings.Contains(patch, "tolerations") {
			tolerations = append(tolerations, found)
		}
	}
	return tolerations
}

// tolerate changes the template, from which KubeBlocks then makes the Pending pod again.
func (r *rebuildModel) tolerate(tolerations []corev1.Toleration) {
	r.policy.Tolerations, r.replacesOutdated = tolerations, true
	r.setPolicy(r.policy)
	r.revise()
}
