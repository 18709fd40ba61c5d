// Package check says how a Cluster, an OpsRequest, the restore of a Backup or the loss of a node would end, before it
// is begun. It derives pods and forecasts their placement just as the daemon does for its proofs.
package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Gaps are the kinds of which a snapshot may lack objects.
type Gaps struct {
	// Forbidden kinds could not be read in full. No forecast that rests on one is given.
	Forbidden []store.Kind
	// Unlisted kinds may have been left out of a dump. That an object of one is absent proves nothing.
	Unlisted []store.Kind
}

// Checker makes forecasts from one snapshot. It is for one goroutine.
type Checker struct {
	view *view.View
	gaps Gaps
	// endingWell holds the shapes of the restores that have been found to end well.
	endingWell map[string]bool
}

// New returns a Checker. The view's settings say what the daemon may repair.
func New(v *view.View, gaps Gaps) *Checker {
	return &Checker{view: v, gaps: gaps, endingWell: map[string]bool{}}
}

var requestTypes = []string{restoreType, rebuildType, "HorizontalScaling", "VerticalScaling", expansionType, startType}

// Covers reports whether Check can foresee an object: a Cluster, or an OpsRequest of a type that makes pods or grows volumes.
func Covers(f store.Fact) bool {
	if request, is := f.(*store.Request); is {
		// An upgrade by clusterVersionRef, before 1.0, has no Changes.
		return slices.Contains(requestTypes, request.Type) || request.Type == upgradeType && len(request.Changes) > 0
	}
	return f.Kind() == store.KindCluster
}

// Check says how a Cluster or an OpsRequest would end if it were applied now.
func (c *Checker) Check(submitted store.Fact) Forecast {
	f := Forecast{Object: store.KeyOf(submitted), Ending: EndsWell}
	if !Covers(submitted) {
		f.add(finding(CannotTell, model.Unrecognised, wording.NotForeseen{Kind: submitted.Kind()}))
		return f
	}
	if !c.sees(&f, placementKinds...) {
		return f
	}
	switch submitted := submitted.(type) {
	case *store.Cluster:
		c.checkUpdate(&f, submitted)
		c.cluster(&f, submitted, submission{editable: true, shown: true})
		c.findRoute(&f, submitted, submission{editable: true})
	case *store.Request:
		c.request(&f, submitted)
	}
	if f.Ending.proven() {
		f.note(wording.NotLookedAt)
	}
	return f
}

// placementKinds are those that every forecast rests on.
var placementKinds = []store.Kind{
	store.KindNode, store.KindPod, store.KindClaim, store.KindVolume, store.KindStorageClass, store.KindCSIDriver, store.KindCSINode,
	store.KindCapacity, store.KindAttachment, store.KindCluster, store.KindComponent, store.KindWorkload,
}

// sees reports whether the kinds are in view, and otherwise adds the finding that says so.
func (c *Checker) sees(f *Forecast, kinds ...store.Kind) bool {
	unseen := lists.Filter(kinds, func(kind store.Kind) bool {
		return slices.Contains(c.gaps.Forbidden, kind) || (kind == store.KindNode || kind == store.KindPod) && c.unlisted(kind)
	})
	if len(unseen) > 0 {
		f.add(outOfView(unseen...))
	}
	return len(unseen) == 0
}

func (c *Checker) unlisted(kind store.Kind) bool { return slices.Contains(c.gaps.Unlisted, kind) }

func outOfView(kinds ...store.Kind) Finding {
	return finding(CannotTell, model.FactsMissing, wording.KindsUnseen{Kinds: kinds}).also(wording.UseWiderCredentials)
}

// unlessUnlisted withdraws a finding that rests on the absence of an object, if the dump may have left out its kind.
func (c *Checker) unlessUnlisted(kind store.Kind, found Finding) Finding {
	if c.unlisted(kind) {
		return outOfView(kind)
	}
	return found
}

func (c *Checker) missing(ending Ending, key store.Key) Finding {
	return c.unlessUnlisted(key.Kind, finding(ending, notFound, wording.DoesNotExist{Object: key}))
}

// ifRepaired makes a finding's ending depend on whether the daemon may make a repair to a cluster.
func (c *Checker) ifRepaired(found Finding, cluster *store.Cluster, how model.Phrase, repairs ...model.Repair) Finding {
	settings, namespace := c.view.Settings, store.Get[*store.Namespace](c.view.Snap, "", cluster.Namespace)
	disabled := lists.Find(repairs, func(repair model.Repair) bool { return slices.Contains(settings.Disabled, repair) })
	found.Ending = Sticks
	switch {
	case disabled != "":
		return found.also(wording.DaemonMayNot{Disabled: disabled})
	case settings.DryRun:
		return found.also(wording.DaemonMayNot{DryRun: true})
	case len(settings.Namespaces) > 0 && !slices.Contains(settings.Namespaces, cluster.Namespace):
		return found.also(wording.DaemonMayNot{Unfollowed: cluster.Namespace})
	case cluster.Ignored || namespace != nil && namespace.Ignored:
		return found.also(wording.DaemonMayNot{})
	}
	found.Ending = NeedsDaemon
	return found.also(wording.DaemonWill{How: how})
}
