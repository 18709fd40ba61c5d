package kubeblocks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Departure is a replica with data that KubeBlocks removes for good.
type Departure struct {
	Component *store.Component
	Pod       string
	// Claims names its bound claims, which are deleted with it unless they are Retained.
	Claims   []string
	Retained bool
}

// Departures returns the replicas that KubeBlocks would remove if a Cluster had this spec. It goes by the claims that
// exist, so its cost does not grow with the numbers that a manifest states. It leaves out a part that is not Numbered.
func Departures(v *view.View, cluster *store.Cluster) []Departure {
	var departures []Departure
	claims, shards := boundClaimsOf(v, cluster), map[string]int32{}
	for _, component := range store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name) {
		part := PartNamed(cluster, component.Part())
		if component.Deleting || part.Name != "" && !Numbered(part) {
			continue
		}
		// KubeBlocks keeps the shards that come first by name.
		shards[part.Name]++
		remains := part.Name != "" && (shards[part.Name] <= part.Shards || !component.Labels.Has(store.LabelSharding))
		has, wants := rosterOf(component.Name, component.Replicas, component.Templates, component.Offline), roster{}
		if remains {
			wants = rosterOf(component.Name, part.Replicas, part.Spec.Templates, part.Spec.Offline)
		}
		// Before 1.0, a scaling to zero keeps the claims.
		retained := remains && (part.Spec.KeepsClaims || part.Replicas == 0 && Before1(cluster))
		for _, replica := range claims.byReplica(v, component) {
			if (has.includes(replica.Pod) || !remains) && !wants.includes(replica.Pod) {
				replica.Retained = retained
				departures = append(departures, replica)
			}
		}
	}
	return departures
}

// Numbered reports whether berth knows the names that KubeBlocks gives the replicas of a part.
func Numbered(part store.Part) bool {
	renumbers := func(field string) bool {
		return field == "ordinals" || field == "flatInstanceOrdinal" || field == "shardTemplates"
	}
	return part.Spec != nil && !slices.ContainsFunc(part.Spec.Unmodelled, renumbers)
}

// roster is the replicas that a spec asks for, by what comes before the ordinal in their names.
type roster map[string]ordinals

// ordinals are the first few numbers that are not offline.
type ordinals struct {
	count   int32
	offline []int
}

func rosterOf(component string, replicas int32, templates []store.InstanceTemplate, offline []string) roster {
	r := roster{}
	for _, template := range templates {
		r[component+"-"+template.Name], replicas = ordinals{count: template.Replicas}, replicas-template.Replicas
	}
	r[component] = ordinals{count: replicas}
	for _, name := range lists.SortedUnique(offline) {
		if stem, ordinal, numbered := splitOrdinal(name); numbered {
			r[stem] = ordinals{r[stem].count, append(r[stem].offline, ordinal)}
		}
	}
	for _, o := range r {
		slices.Sort(o.offline)
	}
	return r
}

func (r roster) includes(pod string) bool {
	stem, ordinal, numbered := splitOrdinal(pod)
	skipped, offline := slices.BinarySearch(r[stem].offline, ordinal)
	return numbered && !offline && ordinal-skipped < int(r[stem].count)
}

func splitOrdinal(pod string) (stem string, ordinal int, numbered bool) {
	ordinal = Ordinal(pod)
	stem, numbered = strings.CutSuffix(pod, "-"+strconv.Itoa(ordinal))
	return stem, ordinal, numbered && ordinal >= 0
}

// boundClaims holds the names of a Cluster's bound claims, by the Component that their labels or their pods show.
type boundClaims map[string][]string

func boundClaimsOf(v *view.View, cluster *store.Cluster) boundClaims {
	claims := boundClaims{}
	note := func(component string, claim *store.Claim) {
		if claim.Bound {
			claims[component] = append(claims[component], claim.Name)
		}
	}
	for _, claim := range store.OfCluster[*store.Claim](v.Snap, cluster.Namespace, cluster.Name) {
		note(cluster.Name+"-"+claim.Labels.Get(store.LabelComponent), claim)
	}
	for _, pod := range lists.Filter(store.OfCluster[*store.Pod](v.Snap, cluster.Namespace, cluster.Name), IsDatabasePod) {
		for _, claim := range lists.Filter(v.ClaimsOf(pod), func(claim *store.Claim) bool { return OwnsClaim(pod, claim.Name) }) {
			note(pod.Owner.Name, claim)
		}
	}
	return claims
}

// maxUnlabelled bounds the replicas whose claims are also looked up by name, as a claim with no label and no pod must be.
const maxUnlabelled = 500

// byReplica groups the claims of a component. Each is named "<template>-<component>-[<instance template>-]<ordinal>".
func (b boundClaims) byReplica(v *view.View, component *store.Component) []Departure {
	names := slices.Clone(b[component.Name])
	few := func(t store.InstanceTemplate) bool { return 0 <= t.Replicas && t.Replicas <= component.Replicas }
	if component.Replicas <= maxUnlabelled && lists.Every(component.Templates, few) {
		for _, pod := range InstanceNames(component) {
			for _, template := range component.Claims {
				if claim := store.Get[*store.Claim](v.Snap, component.Namespace, template.Name+"-"+pod); claim != nil && claim.Bound {
					names = append(names, claim.Name)
				}
			}
		}
	}
	var replicas []Departure
	at := map[string]int{}
	for _, name := range lists.SortedUnique(names) {
		cut := strings.LastIndex(name, "-"+component.Name+"-")
		if cut < 0 {
			continue
		}
		pod := name[cut+1:]
		if _, met := at[pod]; !met {
			at[pod], replicas = len(replicas), append(replicas, Departure{Component: component, Pod: pod})
		}
		replicas[at[pod]].Claims = append(replicas[at[pod]].Claims, name)
	}
	return replicas
}
