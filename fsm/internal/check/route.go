package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Route is the way round a restore whose replicas cannot all be filled from the Backup: restore one, and let the engine
// fill the others from it.
type Route struct {
	// Replicas are the JSON pointers of the counts to set to 1, and Renames go with that.
	Replicas []string     `json:"replicas"`
	Renames  []model.Edit `json:"renames,omitempty"`
	Steps    []RouteStep  `json:"steps"`
}

// RouteStep is one thing for a person to do. Its command is a line for a shell.
type RouteStep struct {
	Text    string `json:"text"`
	Command string `json:"command,omitempty"`
}

// findRoute gives a restore that would stick, or end on one node, its route if both halves of that are proven.
// written is the Cluster as its manifest or its Backup's copy has it.
func (c *Checker) findRoute(f *Forecast, written *store.Cluster, how submission) {
	stuck := func(found Finding) bool { return found.Ending == Sticks || found.Reason == sharedNode }
	if !slices.ContainsFunc(f.Findings, stuck) || f.Ending.rank() > Sticks.rank() || len(written.Restoring) == 0 {
		return
	}
	s := c.submit(written, how)
	parts := lists.Filter(written.Parts, func(part store.Part) bool { return part.Replicas > 1 && c.readOnOneNode(s, part) })
	if len(parts) == 0 || len(s.Present) > 0 || !lists.Every(parts, func(part store.Part) bool { return c.copiesItself(s, part, how) }) {
		return
	}
	renamed, renames := s.Renamed(func(*store.PlacedPolicy) bool { return true })
	shrinks := func(name string) bool {
		return slices.ContainsFunc(parts, func(part store.Part) bool { return part.Name == name })
	}
	small := new(*renamed)
	small.Parts = lists.Map(renamed.Parts, func(part store.Part) store.Part {
		if shrinks(part.Name) {
			part.Replicas = 1
		}
		return part
	})
	first := Forecast{Ending: EndsWell}
	if c.cluster(&first, small, submission{}); first.Ending != EndsWell || !c.growsAfterwards(c.submit(renamed, how), shrinks) {
		return
	}
	route := &Route{Renames: renames, Replicas: lists.Map(parts, func(part store.Part) string { return part.Path + "/replicas" })}
	if how.editable {
		route.Steps = []RouteStep{{Text: wording.ApplyWithOneReplica{Parts: partNames(parts)}.String()}}
	} else {
		route.Steps = manifestFromBackup(route, written, s.Fills[parts[0].Name], parts[0])
	}
	var grow []kubectl.PatchStep
	for i, part := range parts {
		grow = append(grow, kubectl.Replace(route.Replicas[i], 1, part.Replicas)...)
	}
	wait := model.Command{"berth", "wait", "cluster/" + written.Name, "--namespace=" + written.Namespace}
	route.Steps = append(route.Steps, RouteStep{wording.WaitForRestore.String(), wait.String()},
		RouteStep{wording.ScaleOutAfterRestore.String(), kubectl.Patch(written, grow...).String()})
	f.Route = route
}

// readOnOneNode reports whether the Backup of a part is in a repository that the restore pods of several nodes cannot mount.
func (c *Checker) readOnOneNode(s *kubeblocks.Submission, part store.Part) bool {
	backup := s.Fills[part.Name]
	if backup == nil || !kubeblocks.FillsVolumes(c.view.Snap, backup) {
		return false
	}
	claims := c.view.Claims(s.Cluster.Namespace, kubeblocks.RepoClaims(c.view.Snap, backup, s.Cluster.Namespace))
	return slices.ContainsFunc(claims, func(claim *store.Claim) bool {
		volume := c.volumeOf(claim)
		return volume != nil && (c.view.World().VolumeReach(volume) != placement.Free || !slices.Contains(claim.AccessModes, "ReadWriteMany"))
	})
}

// copiesItself holds for an engine with a primary, which fills a new replica. Where the source has gone, a switchover shows one.
func (c *Checker) copiesItself(s *kubeblocks.Submission, part store.Part, how submission) bool {
	if len(part.Spec.Templates) > 0 || part.Shards > 0 && !how.editable {
		return false
	}
	source := s.Fills[part.Name].Source
	for _, workload := range store.OfCluster[*store.Workload](c.view.Snap, source.Namespace, source.Name) {
		if kubeblocks.PartOf(workload.Labels) == part.Name {
			return len(workload.PrimaryRoles) > 0
		}
	}
	component := lists.Find(s.Components, func(component *store.Component) bool { return component.Part() == part.Name })
	definition := kubeblocks.DefinitionOf(c.view.Snap, component.Definition)
	return definition != nil && !definition.NoSwitchover
}

// growsAfterwards proves that the other replicas of some parts get nodes once all else has, wherever that has gone.
func (c *Checker) growsAfterwards(s *kubeblocks.Submission, shrinks func(part string) bool) bool {
	q := forecast.Submitted(c.view, s)
	last, begun := 0, map[string]bool{}
	for _, r := range q.Replicas {
		last = max(last, r.Stage)
	}
	for i, r := range q.Replicas {
		if begun[r.Component] && shrinks(kubeblocks.PartOf(r.Database.Labels)) {
			// Under its own name it is no part of what the first replica waits for.
			r.RestorePod, r.Restore, r.Stage, r.Component = nil, "", last+1, r.Component+" grown"
			q.Replicas[i] = r
		}
		begun[r.Component] = true
	}
	return len(c.placement(s.Cluster, q)) == 0
}

// manifestFromBackup makes the manifest from the copy of the Cluster that a Backup carries, which berth keeps only in part.
func manifestFromBackup(route *Route, cluster *store.Cluster, backup *store.Backup, part store.Part) []RouteStep {
	source := map[string]string{"name": backup.Name, "namespace": backup.Namespace, "volumeRestorePolicy": "Parallel"}
	if at := cluster.RestoringTo[part.Name]; at > 0 {
		source["restoreTime"] = at.Time().UTC().Format(time.RFC3339)
	}
	annotation, _ := json.Marshal(map[string]any{part.Name: source}) // it holds only strings
	steps := []kubectl.PatchStep{
		kubectl.Add("/metadata/name", cluster.Name), kubectl.Add("/metadata/namespace", cluster.Namespace), kubectl.Add(route.Replicas[0], 1),
	}
	for _, was := range backup.Cluster.Parts {
		if was.Spec != nil && len(was.Spec.Offline) > 0 {
			steps = append(steps, kubectl.PatchStep{Op: "remove", Path: was.Path + "/offlineInstances"})
		}
	}
	for _, rename := range route.Renames {
		steps = append(steps, kubectl.Add(rename.Path, rename.To))
	}
	patch, _ := json.Marshal(steps) // it holds only strings and numbers
	file := "./" + cluster.Name + ".yaml"
	// The copy often lacks its kind, without which kubectl reads nothing. A merge key of YAML lays that over it.
	version := "v1"
	if kubeblocks.Before1(backup.Cluster) {
		version = "v1alpha1"
	}
	read := kubectl.On("get", store.KeyOf(backup), `--output=jsonpath=<<: {.metadata.annotations.kubeblocks\.io/cluster-snapshot}{"\n"}`+
		`apiVersion: apps.kubeblocks.io/`+version+`{"\n"}kind: Cluster{"\n"}`)
	change := model.Command{"kubectl", "patch", "--local", "--filename=-", "--output=yaml", "--type=json", "--patch=" + string(patch)}
	// The copy may hold the record of a move, which is not the new Cluster's to finish.
	mark := model.Command{"kubectl", "annotate", "--local", "--filename=-", "--output=yaml", "--overwrite",
		"kubeblocks.io/restore-from-backup=" + string(annotation), store.AnnotationMove + "-"}
	return []RouteStep{
		{wording.WriteManifest.String(),
			fmt.Sprintf("%s | %s | %s > %s", read, change, mark, model.Command{file})},
		{wording.CreateFromManifest.String(),
			model.Command{"kubectl", "create", "--filename=" + file}.String()},
	}
}

// noteNoRule warns of restored replicas that nothing keeps apart, and that could not part again.
func noteNoRule(f *Forecast, s *kubeblocks.Submission, q forecast.Question) {
	for _, g := range s.Groups {
		filled := lists.Filter(q.Replicas, func(r forecast.FutureReplica) bool {
			return r.Component == g.Component.Name && r.RestorePod != nil && !kubeblocks.KeepsApart(r.Database.Spec.Policy) &&
				slices.ContainsFunc(r.Claims, func(claim *store.Claim) bool { return q.World.Reach(claim.Class).Reach == placement.NodeLocal })
		})
		if len(filled) > 1 && f.Ending == EndsWell {
			f.note(wording.NoRuleKeepsApart{Part: g.Component.Part()})
		}
	}
}
