package convert

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

type parameterObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Phase      string `json:"phase"`
		Message    string `json:"message"`
		Components []struct {
			Name  string `json:"componentName"`
			Phase string `json:"phase"`
			Files []struct {
				Phase   string `json:"phase"`
				Message string `json:"message"`
				Detail  struct {
					Error string `json:"errMessage"`
				} `json:"reconcileDetail"`
			} `json:"parameterStatus"`
		} `json:"componentReconfiguringStatus"`
	} `json:"status"`
}

func (o *parameterObject) fact() (store.Fact, error) {
	const finished = "Finished"
	fact := &store.Parameter{Meta: metaOf(&o.Metadata), Phase: o.Status.Phase}
	phase, words := "", message.Keep(o.Status.Message)
	for _, component := range o.Status.Components {
		if component.Phase == finished || fact.Component != "" {
			continue
		}
		fact.Component = component.Name
		for _, file := range component.Files {
			if file.Phase != finished {
				phase, words = cmp.Or(phase, file.Phase), cmp.Or(words, message.Keep(file.Detail.Error), message.Keep(file.Message))
			}
		}
	}
	if fact.Phase != finished {
		fact.LastWord = store.LastWord{Reason: message.Code(cmp.Or(phase, fact.Phase)), Message: words}
	}
	return fact, nil
}
