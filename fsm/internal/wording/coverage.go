package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const UseWiderCredentials Fixed = "Use credentials that may list them in all namespaces, or a new dump that was taken with such " +
	"credentials."

// NotLookedAt goes with each good ending, which is a proof only of the rest.
const NotLookedAt Fixed = "berth has not looked at the manifest's schema, quotas, images, the Secrets and ConfigMaps that it names, its " +
	"TLS, accounts, configs and service references, or whether the database starts and its lifecycle actions succeed."
const ClusterVersionsUnread Fixed = "berth does not read ClusterVersions, so it has not checked the clusterVersionRef."

type NotForeseen struct{ Kind store.Kind }

func (f NotForeseen) String() string {
	return fmt.Sprintf("berth does not foresee how such a %s ends.", f.Kind)
}

type DoesNotExist struct{ Object store.Key }

func (f DoesNotExist) String() string { return fmt.Sprintf("%s does not exist.", f.Object) }

type DaemonWill struct{ How model.Phrase }

func (f DaemonWill) String() string {
	return fmt.Sprintf("If berth's daemon is running, it will %s.", f.How)
}

type KindsUnseen struct{ Kinds []store.Kind }

func (f KindsUnseen) String() string {
	kinds := lists.Map(f.Kinds, func(kind store.Kind) string { return string(kind) })
	return fmt.Sprintf("berth does not see every object of these kinds: %s.", model.List(kinds))
}

// DaemonMayNot has one field set, or none if an annotation forbids the repair.
type DaemonMayNot struct {
	Disabled   model.Repair
	DryRun     bool
	Unfollowed string
}

func (f DaemonMayNot) String() string {
	const but = "berth's daemon could repair that, but "
	switch {
	case f.Disabled != "":
		return fmt.Sprintf(but+"the repair %q is switched off.", f.Disabled)
	case f.DryRun:
		return but + "it is in a dry run."
	case f.Unfollowed != "":
		return but + "it does not follow the namespace " + f.Unfollowed + "."
	}
	return but + "the annotation " + store.AnnotationIgnore + " forbids it."
}

type ClusterDefinitionsUnseen struct{ Definition string }

func (f ClusterDefinitionsUnseen) String() string {
	return fmt.Sprintf("berth sees no ClusterDefinition, so it has not checked that %s exists.", f.Definition)
}

type VersionsUnseen struct{ Version string }

func (f VersionsUnseen) String() string {
	return fmt.Sprintf("berth sees no ComponentVersion, so it has not checked that the serviceVersion %s is installed.", f.Version)
}

type PointInTimeUnread struct{ Archive *store.Backup }

func (f PointInTimeUnread) String() string {
	return fmt.Sprintf("berth does not read the point in time of such a restore, so it cannot tell whether the log archive %s covers it.",
		f.Archive.Name)
}
