package fsm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth/berth/store"
)

const maxNamed = 3

// list joins a few names into a phrase. It gives no count of the rest, so that a cause reads the same as nodes come and go.
func list(names []string) string {
	switch n := len(names); {
	case n == 0:
		return "none"
	case n == 1:
		return names[0]
	case n > maxNamed:
		return strings.Join(names[:maxNamed], ", ") + " and others"
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

// podNames names pods, with the namespace of those outside the given one.
func podNames(namespace string, pods []*store.Pod) []string {
	var names []string
	for _, pod := range pods[:min(len(pods), maxNamed+1)] {
		if pod.Namespace == namespace {
			names = append(names, pod.Name)
		} else {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
	}
	return names
}

// resources holds kubectl's name for each kind that a command can address. Groups are spelt out where other
// operators have a kind of the same name.
var resources = map[store.Kind]string{
	store.KindCluster:    "clusters.apps.kubeblocks.io",
	store.KindWorkload:   "instancesets.workloads.kubeblocks.io",
	store.KindBackup:     "backups.dataprotection.kubeblocks.io",
	store.KindBackupRepo: "backuprepos.dataprotection.kubeblocks.io",
	store.KindRestore:    "restores.dataprotection.kubeblocks.io",
	store.KindAddon:      "addons.extensions.kubeblocks.io",
}

// kubectl returns a command on one object. As kind/name, no name can pass for a flag.
func kubectl(verb string, key store.Key, args ...string) Command {
	resource, qualified := resources[key.Kind]
	if !qualified {
		resource = strings.ToLower(string(key.Kind))
	}
	command := Command{"kubectl", verb, resource + "/" + key.Name}
	if key.Namespace != "" {
		command = append(command, "--namespace="+key.Namespace)
	}
	return append(command, args...)
}

func annotate(key store.Key, change string) Command {
	return kubectl("annotate", key, "--overwrite", change)
}

func uncordon(node string) Command {
	return kubectl("uncordon", store.Key{Kind: store.KindNode, Name: node})
}

// patchStep is one operation of a JSON patch.
type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func patch(key store.Key, steps ...patchStep) Command {
	text, _ := json.Marshal(steps) // the values are strings, numbers and API types
	return kubectl("patch", key, "--type=json", "--patch="+string(text))
}

// patchOf returns the command that makes edits, and fails if any of the old values has changed.
func patchOf(key store.Key, edits []Edit) Command {
	var steps []patchStep
	for _, edit := range edits {
		steps = append(steps, patchStep{"test", edit.Path, edit.From}, patchStep{"replace", edit.Path, edit.To})
	}
	return patch(key, steps...)
}

// pointer escapes one step of a JSON pointer.
func pointer(step string) string { return strings.NewReplacer("~", "~0", "/", "~1").Replace(step) }

// unpin returns the command that drops one entry from an InstanceSet's pins, and fails if any has changed meanwhile.
func unpin(workload *store.Workload, pod string) Command {
	path := "/metadata/annotations/" + pointer(store.AnnotationPins)
	change := patchStep{Op: "remove", Path: path}
	if rest := workload.Pins.Without(pod); len(rest) > 0 {
		change = patchStep{"replace", path, rest.Annotation()}
	}
	return patch(store.KeyOf(workload), patchStep{"test", path, cmp.Or(workload.PinsAsTyped, workload.Pins.Annotation())}, change)
}

func sortedUnique(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
