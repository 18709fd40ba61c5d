package convert

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// definitionStatus is the status of each kind of definition, and of a ComponentVersion.
type definitionStatus struct {
	Phase   string `json:"phase"`
	Message string `json:"message"`
}

func (s definitionStatus) standing(apiVersion string, object *metav1.ObjectMeta) store.Usability {
	standing := store.Usability{Phase: s.Phase, Served: versionOf(apiVersion), OldAPI: leftOnOldAPI(apiVersion, object)}
	standing.Unmarked = standing.Served == "v1" && s.Phase == "" && object.Annotations[store.AnnotationAPI] == ""
	if s.Phase != "Available" {
		standing.Why = message.Keep(s.Message)
	}
	return standing
}

func versionOf(apiVersion string) string { return apiVersion[strings.LastIndex(apiVersion, "/")+1:] }

type componentVersionObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		Rules []struct {
			Definitions []string `json:"compDefs"`
			Releases    []string `json:"releases"`
		} `json:"compatibilityRules"`
		Releases []struct {
			Name    string `json:"name"`
			Version string `json:"serviceVersion"`
		} `json:"releases"`
	} `json:"spec"`
	Status definitionStatus `json:"status"`
}

func (o *componentVersionObject) fact() (store.Fact, error) {
	fact := &store.ComponentVersion{Meta: metaOf(&o.Metadata), Usability: o.Status.standing(o.APIVersion, &o.Metadata)}
	versions := map[string]string{}
	for _, release := range o.Spec.Releases {
		versions[release.Name] = release.Version
	}
	for _, rule := range o.Spec.Rules {
		offer := store.VersionOffer{Definitions: rule.Definitions}
		for _, release := range rule.Releases {
			if version := versions[release]; version != "" {
				offer.Versions = append(offer.Versions, version)
			}
		}
		fact.Offers = append(fact.Offers, offer)
	}
	for key, value := range o.Metadata.Labels {
		if key == value {
			fact.Serves = append(fact.Serves, key)
		}
	}
	slices.Sort(fact.Serves)
	return fact, nil
}
