package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// scaling foresees a request that only changes a Cluster's spec: a scaling, an upgrade or a start.
func (c *Checker) scaling(f *Forecast, request *store.Request, cluster *store.Cluster) {
	how := submission{shown: true, fills: map[string]*store.Backup{}}
	cluster.Parts = slices.Clone(cluster.Parts)
	for i := range cluster.Parts {
		part := &cluster.Parts[i]
		part.Spec = new(*part.Spec)
		part.Spec.Templates = slices.Clone(part.Spec.Templates)
		if request.Type == startType && (len(request.Parts) == 0 || slices.Contains(request.Parts, part.Name)) {
			part.Spec.Stopped = false
		}
		for _, change := range lists.Filter(request.Changes, func(change store.PartChange) bool { return change.Part == part.Name }) {
			resize(f, part, change)
			rescale(f, cluster.Name, part, change)
			upgrade(cluster, part, change)
			if _, whole := change.Requests[""]; whole || request.Type == upgradeType {
				how.restarted = append(how.restarted, part.Name)
			}
			if change.Backup != nil && c.sees(f, store.KindBackup, store.KindBackupRepo) {
				how.fills[part.Name] = c.usableBackup(f, *change.Backup, cluster.Namespace, Fails)
				doubtUnreadTime(f, how.fills[part.Name])
			}
		}
	}
	if request.Type == startType && kubeblocks.Before1(cluster) && !cluster.Stopped && strings.HasPrefix(cluster.Phase, "Stop") {
		f.add(finding(CannotTell, wrongPhase, wording.StoppedSizeUnread))
	}
	if f.Ending != Fails {
		c.cluster(f, cluster, how)
	}
}

func templateIn(f *Forecast, part *store.Part, name string) *store.InstanceTemplate {
	at := slices.IndexFunc(part.Spec.Templates, func(t store.InstanceTemplate) bool { return t.Name == name })
	if at < 0 {
		f.add(finding(Fails, notFound, wording.PartLacks{Part: part.Name, Kind: wording.AnInstanceTemplate, Name: name}))
		return new(store.InstanceTemplate)
	}
	return &part.Spec.Templates[at]
}

// upgrade applies an upgrade. Without a clusterDef, KubeBlocks has nothing to choose a definition from.
func upgrade(cluster *store.Cluster, part *store.Part, change store.PartChange) {
	if to := change.Definition; to != nil && (*to != "" || cluster.Definition != "") {
		part.Spec.Definition = *to
	}
	if change.Version != nil {
		part.Spec.Version = *change.Version
	}
}

// resize applies a vertical scaling.
func resize(f *Forecast, part *store.Part, change store.PartChange) {
	if change.OverLimit != "" {
		f.add(overLimit(Fails, part.Name, change.OverLimit))
	}
	if len(change.Requests) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(change.Requests)) {
		if name == "" {
			part.Spec.Requests, part.Spec.OverLimit = change.Requests[name], ""
		} else {
			template := templateIn(f, part, name)
			template.Detail = new(detailOf(template))
			template.Detail.Requests, template.Requests = change.Requests[name], new(store.Resources)
		}
	}
	for i, template := range part.Spec.Templates {
		if template.Requests != nil {
			part.Spec.Templates[i].Requests = new(kubeblocks.Overridden(part.Spec.Requests, detailOf(&template).Requests))
		}
	}
}

func detailOf(template *store.InstanceTemplate) store.TemplateDetail {
	if template.Detail == nil {
		return store.TemplateDetail{}
	}
	return *template.Detail
}

// rescale applies a horizontal scaling.
func rescale(f *Forecast, cluster string, part *store.Part, change store.PartChange) {
	if why := malformedScaling(part, change); why != nil {
		f.add(finding(Fails, invalid, wording.ScalingRefused{Part: part.Name, Why: why}))
	}
	switch {
	case change.Shards != nil && (part.Shards == 0 || *change.Shards < 1):
		f.add(finding(Fails, invalid, wording.ShardsMisplaced{Part: part.Name, Shards: *change.Shards}))
	case change.Shards != nil:
		part.Shards = *change.Shards
	case change.Replicas != nil:
		part.Replicas = *change.Replicas
	}
	stem := cluster + "-" + part.Name
	if in := change.In; in != nil {
		part.Replicas -= shift(f, stem, part, in, -1, 0)
		part.Spec.Offline = slices.Concat(part.Spec.Offline, in.Pods)
	}
	if out := change.Out; out != nil {
		var added int32
		for _, template := range change.NewTemplates {
			added += template.Replicas
		}
		for _, pod := range lists.Filter(out.Pods, func(pod string) bool { return !slices.Contains(part.Spec.Offline, pod) }) {
			f.add(finding(Fails, notFound, wording.NotOffline{Instance: pod}))
		}
		part.Replicas += shift(f, stem, part, out, +1, added)
		part.Spec.Templates = append(part.Spec.Templates, change.NewTemplates...)
		part.Spec.Offline = lists.Filter(part.Spec.Offline, func(pod string) bool { return !slices.Contains(out.Pods, pod) })
	}
	if part.Replicas < 0 {
		f.add(finding(Fails, invalid, wording.RemovesTooMany{Part: part.Name}))
	}
}

// malformedScaling says why the fields of a horizontal scaling do not go together; or is nil.
func malformedScaling(part *store.Part, change store.PartChange) model.Phrase {
	in, out := cmp.Or(change.In, new(store.ReplicaChange)), cmp.Or(change.Out, new(store.ReplicaChange))
	tooMany := func(r *store.ReplicaChange) bool { return r.Count != nil && len(r.Pods) > int(*r.Count) }
	switch {
	case change.Shards != nil && (change.In != nil || change.Out != nil):
		return wording.ShardsBesideReplicas
	case part.Shards > 0 && len(in.Pods)+len(out.Pods) > 0:
		return wording.NamesShardInstances
	case part.Shards > 0 && change.Backup != nil:
		return wording.ShardingFromBackup
	case tooMany(in) || tooMany(out):
		return wording.NamesTooManyInstances
	case slices.ContainsFunc(in.Pods, func(pod string) bool { return slices.Contains(out.Pods, pod) }):
		return wording.OfflineAndOnline
	}
	for _, added := range change.NewTemplates {
		if slices.ContainsFunc(part.Spec.Templates, func(t store.InstanceTemplate) bool { return t.Name == added.Name }) {
			return wording.TemplateExists{Name: added.Name}
		}
	}
	return nil
}

// shift changes the sizes of a part's instance templates, and returns by how many replicas the part changes.
func shift(f *Forecast, stem string, part *store.Part, change *store.ReplicaChange, sign, total int32) int32 {
	counts := map[string]int32{}
	component := &store.Component{Meta: store.Meta{Name: stem}, Replicas: part.Replicas, Templates: part.Spec.Templates}
	component.Offline = part.Spec.Offline
	for _, name := range change.Pods {
		pod := &store.Pod{Meta: store.Meta{Name: name}, Owner: &store.Owner{Name: stem}}
		template := kubeblocks.TemplateOf(pod)
		if sign < 0 && !slices.Contains(kubeblocks.InstanceNames(component), name) {
			f.add(finding(Fails, notFound, wording.PartLacks{Part: part.Name, Kind: wording.AnInstance, Name: name}))
			continue
		}
		counts[template]++
	}
	maps.Copy(counts, change.Templates)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if total += counts[name]; name != "" {
			templateIn(f, part, name).Replicas += sign * counts[name]
		}
	}
	if change.Count != nil {
		return *change.Count
	}
	return total
}
