// Package kubectl writes the commands that berth prints. Each argument is a word of its own, so text stays text.
package kubectl

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// resources holds kubectl's name for each kind where other operators have a kind of the same name.
var resources = map[store.Kind]string{
	store.KindCluster:    "clusters.apps.kubeblocks.io",
	store.KindComponent:  "components.apps.kubeblocks.io",
	store.KindWorkload:   "instancesets.workloads.kubeblocks.io",
	store.KindBackup:     "backups.dataprotection.kubeblocks.io",
	store.KindBackupRepo: "backuprepos.dataprotection.kubeblocks.io",
	store.KindRestore:    "restores.dataprotection.kubeblocks.io",
	store.KindAddon:      "addons.extensions.kubeblocks.io",
}

// On returns a command on one object. As kind/name, no name can pass for a flag.
func On(verb string, key store.Key, args ...string) model.Command {
	resource := cmp.Or(resources[key.Kind], strings.ToLower(string(key.Kind)))
	command := model.Command{"kubectl", verb, resource + "/" + key.Name}
	if key.Namespace != "" {
		command = append(command, "--namespace="+key.Namespace)
	}
	return append(command, args...)
}

func Describe(f store.Fact) model.Command { return On("describe", store.KeyOf(f)) }

func Delete(f store.Fact) model.Command { return On("delete", store.KeyOf(f)) }

// ForceDelete removes a pod without its kubelet's word that it has stopped.
func ForceDelete(pod *store.Pod) model.Command {
	return On("delete", store.KeyOf(pod), "--force", "--grace-period=0")
}

// Logs shows a container's output; with previous, that of its last run.
func Logs(pod *store.Pod, container string, previous bool) model.Command {
	command := On("logs", store.KeyOf(pod), "--container="+container)
	if previous {
		return append(command, "--previous")
	}
	return command
}

func Annotate(f store.Fact, change string) model.Command {
	return On("annotate", store.KeyOf(f), "--overwrite", change)
}

func Uncordon(node *store.Node) model.Command { return On("uncordon", store.KeyOf(node)) }

// PatchStep is one operation of a JSON patch.
type PatchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func Add(path string, value any) PatchStep { return PatchStep{"add", path, value} }

// Replace changes a value, and fails the patch if the old one is no longer there.
func Replace(path string, from, to any) []PatchStep {
	return []PatchStep{{"test", path, from}, {"replace", path, to}}
}

func Patch(f store.Fact, steps ...PatchStep) model.Command {
	text, _ := json.Marshal(steps) // the values are strings, numbers and API types
	return On("patch", store.KeyOf(f), "--type=json", "--patch="+string(text))
}

// PatchSpec merges fields, given as JSON, into an object's spec.
func PatchSpec(f store.Fact, fields string) model.Command {
	return On("patch", store.KeyOf(f), "--type=merge", `--patch={"spec":`+fields+`}`)
}

// Edit returns the command that makes edits, and fails if any of the old values has changed.
func Edit(f store.Fact, edits []model.Edit) model.Command {
	var steps []PatchStep
	for _, edit := range edits {
		steps = append(steps, Replace(edit.Path, edit.From, edit.To)...)
	}
	return Patch(f, steps...)
}

// Pointer escapes one step of a JSON pointer.
func Pointer(step string) string { return pointerEscapes.Replace(step) }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Unpin returns the command that drops one entry from an InstanceSet's pins, and fails if any has changed meanwhile.
func Unpin(workload *store.Workload, pod string) model.Command {
	path := "/metadata/annotations/" + Pointer(store.AnnotationPins)
	present := cmp.Or(workload.PinsAsTyped, workload.Pins.Annotation())
	if rest := workload.Pins.Without(pod); len(rest) > 0 {
		return Patch(workload, Replace(path, present, rest.Annotation())...)
	}
	return Patch(workload, PatchStep{"test", path, present}, PatchStep{Op: "remove", Path: path})
}

// Pin returns the command that sets one entry of an InstanceSet's pins.
func Pin(workload *store.Workload, pod, hostname string) model.Command {
	pins := workload.Pins.Without(pod)
	pins[pod] = hostname
	return Annotate(workload, store.AnnotationPins+"="+pins.Annotation())
}
