package kubeblocks

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// engine is one version of a database, and a definition that can run it.
type engine struct {
	version    *version.Version
	definition *store.ComponentDefinition
}

// enginesOf returns what some definitions can run. The last is KubeBlocks's choice: the highest version, and for that
// the last definition by name.
func enginesOf(snap *store.Snapshot, definitions []*store.ComponentDefinition) []engine {
	var engines []engine
	for _, definition := range definitions {
		texts := []string{definition.Version}
		for list := range store.All[*store.ComponentVersion](snap) {
			if list.Phase != Unavailable {
				texts = append(texts, offeredTo(definition, list)...)
			}
		}
		for _, text := range texts {
			if parsed, err := version.ParseSemantic(text); err == nil {
				engines = append(engines, engine{parsed, definition})
			}
		}
	}
	slices.SortStableFunc(engines, func(a, b engine) int {
		order, _ := a.version.Compare(b.version.String()) // it has been parsed once
		return order
	})
	return engines
}

func offeredTo(definition *store.ComponentDefinition, list *store.ComponentVersion) (versions []string) {
	for _, offer := range list.Offers {
		if slices.ContainsFunc(offer.Definitions, func(pattern string) bool { return matcher(pattern)(definition.Name) }) {
			versions = append(versions, offer.Versions...)
		}
	}
	return versions
}

// running returns the engines of a version, or all for "". KubeBlocks looks a version up as it is written.
func running(engines []engine, wanted string) []engine {
	return lists.Filter(engines, func(e engine) bool { return wanted == "" || e.version.String() == strings.TrimPrefix(wanted, "v") })
}

// chosenDefinition returns the definition that KubeBlocks takes for a pattern and a version, or nil if berth cannot tell.
func chosenDefinition(snap *store.Snapshot, pattern, wanted string) *store.ComponentDefinition {
	if !Sees[*store.ComponentVersion](snap) {
		return nil
	}
	if engines := running(enginesOf(snap, Matching[*store.ComponentDefinition](snap, pattern)), wanted); len(engines) > 0 {
		return engines[len(engines)-1].definition
	}
	return nil
}

// EngineOf returns the kind of service that a part of a Cluster runs, and its version. Each is "" if berth cannot tell.
func EngineOf(snap *store.Snapshot, cluster *store.Cluster, part store.Part) (kind, serviceVersion string) {
	if part.Spec == nil {
		return "", ""
	}
	matching := Matching[*store.ComponentDefinition](snap, writtenPattern(snap, cluster, part))
	likeTheFirst := func(d *store.ComponentDefinition) bool { return d.ServiceKind == matching[0].ServiceKind }
	if len(matching) > 0 && lists.Every(matching, likeTheFirst) {
		kind = matching[0].ServiceKind
	}
	if engines := enginesOf(snap, matching); part.Spec.Version == "" && len(engines) > 0 && Sees[*store.ComponentVersion](snap) {
		return kind, engines[len(engines)-1].version.String()
	}
	return kind, part.Spec.Version
}

// objectionToEngine finds why no definition will run a component in the version that it asks for.
func objectionToEngine(snap *store.Snapshot, part, pattern, wanted string) *Objection {
	matching := Matching[*store.ComponentDefinition](snap, pattern)
	if len(matching) == 0 {
		if pattern == "" || !Sees[*store.ComponentDefinition](snap) {
			return nil
		}
		return missingDefinition(wording.NoComponentDefinition{Pattern: pattern, Part: part})
	}
	engines := enginesOf(snap, matching)
	lacking := wanted != "" && len(running(engines, wanted)) == 0
	for _, definition := range matching {
		if o := objectionToVersions(snap, definition, lacking); o != nil {
			return o
		}
	}
	list := model.Command{"kubectl", "get", "componentversions.apps.kubeblocks.io"}
	switch _, err := version.ParseSemantic(wanted); {
	case !lacking:
	case err != nil:
		return objection(model.VersionMissing, wording.VersionMalformed{Version: wanted, Part: part}).also(nearest(engines, wanted)).see(list)
	case Sees[*store.ComponentVersion](snap):
		return objection(model.VersionMissing, wording.VersionNotInstalled{Part: part, Version: wanted, Pattern: pattern}).
			also(nearest(engines, wanted)).also(wording.AskForInstalledVersion).see(list)
	}
	return nil
}

// objectionToVersions finds an Unavailable ComponentVersion that KubeBlocks has matched to a definition. If a version is
// lacking, one that was never matched counts too.
func objectionToVersions(snap *store.Snapshot, definition *store.ComponentDefinition, lacking bool) *Objection {
	for list := range store.All[*store.ComponentVersion](snap) {
		if list.Phase == Unavailable && (slices.Contains(list.Serves, definition.Name) || lacking && len(offeredTo(definition, list)) > 0) {
			return unusable(list, list.Usability)
		}
	}
	return nil
}

// nearest lists the installed versions: those of the wanted major version if there are any, newest first.
func nearest(engines []engine, wanted string) wording.VersionsInstalled {
	var all []string
	for _, e := range slices.Backward(engines) {
		all = append(all, e.version.String())
	}
	all = slices.Compact(all)
	major, _, _ := strings.Cut(wanted, ".")
	if alike := lists.Filter(all, func(text string) bool { return strings.HasPrefix(text, major+".") }); len(alike) > 0 {
		return wording.VersionsInstalled{Versions: alike, Major: major}
	}
	return wording.VersionsInstalled{Versions: all}
}
