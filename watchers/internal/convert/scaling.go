package convert

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/store"
)

type horizontalScaling struct {
	namedPart
	Shards *int32 `json:"shards"`
	// Replicas is the form of 0.8 and 0.9.
	Replicas *int32 `json:"replicas"`
	Out      *struct {
		replicaChanger
		NewInstances []instanceTemplate `json:"newInstances"`
		Online       []string           `json:"offlineInstancesToOnline"`
		FromBackup   *struct {
			Name      string `json:"name"`
			Namespace string `json:"namespace"`
		} `json:"fromBackup"`
	} `json:"scaleOut"`
	In *struct {
		replicaChanger
		Offline []string `json:"onlineInstancesToOffline"`
	} `json:"scaleIn"`
}

type replicaChanger struct {
	Count     *int32 `json:"replicaChanges"`
	Instances []struct {
		Name  string `json:"name"`
		Count int32  `json:"replicaChanges"`
	} `json:"instances"`
}

func (r *replicaChanger) change(pods []string) *store.ReplicaChange {
	change := &store.ReplicaChange{Count: r.Count, Pods: pods}
	for _, instance := range r.Instances {
		put(&change.Templates, instance.Name, instance.Count)
	}
	return change
}

func (h *horizontalScaling) change(namespace string) store.PartChange {
	change := store.PartChange{Part: h.Name, Shards: h.Shards, Replicas: h.Replicas}
	if h.In != nil {
		change.In = h.In.change(h.In.Offline)
	}
	if h.Out == nil {
		return change
	}
	change.Out = h.Out.change(h.Out.Online)
	change.NewTemplates = (&partSpec{Instances: h.Out.NewInstances}).summary("", store.Policy{}).Templates
	if backup := h.Out.FromBackup; backup != nil {
		change.Backup = &store.Key{Kind: store.KindBackup, Namespace: cmp.Or(backup.Namespace, namespace), Name: backup.Name}
	}
	return change
}

type verticalScaling struct {
	namedPart
	resources
	Instances []struct {
		Name string `json:"name"`
		resources
	} `json:"instances"`
}

func (v *verticalScaling) change() store.PartChange {
	change := store.PartChange{Part: v.Name, OverLimit: v.overLimit()}
	if asked := v.effective(); len(asked) > 0 {
		put(&change.Requests, "", store.ResourcesOf(asked))
	}
	for _, instance := range v.Instances {
		put(&change.Requests, instance.Name, store.ResourcesOf(instance.effective()))
	}
	return change
}

type volumeExpansion struct {
	namedPart
	Claims []struct {
		Name    string            `json:"name"`
		Storage resource.Quantity `json:"storage"`
	} `json:"volumeClaimTemplates"`
}

func (v *volumeExpansion) change() store.PartChange {
	change := store.PartChange{Part: v.Name}
	for _, claim := range v.Claims {
		put(&change.Sizes, claim.Name, claim.Storage.Value())
	}
	return change
}

type upgrade struct {
	namedPart
	Definition *string `json:"componentDefinitionName"`
	Version    *string `json:"serviceVersion"`
}

// changes reads only the section that belongs to the request's type, as KubeBlocks does.
func (o *requestObject) changes() []store.PartChange {
	var changes []store.PartChange
	switch o.Spec.Type {
	case "HorizontalScaling":
		for _, scaling := range o.Spec.HorizontalScaling {
			changes = append(changes, scaling.change(o.Metadata.Namespace))
		}
	case "VerticalScaling":
		for _, scaling := range o.Spec.VerticalScaling {
			changes = append(changes, scaling.change())
		}
	case "Upgrade":
		for _, u := range o.Spec.Upgrade.Components {
			changes = append(changes, store.PartChange{Part: u.Name, Definition: u.Definition, Version: u.Version})
		}
	case "VolumeExpansion":
		for _, expansion := range o.Spec.VolumeExpansion {
			changes = append(changes, expansion.change())
		}
	}
	return changes
}
