package daemon

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/fsm/model"
)

// denying serves access reviews, and every namespace but one called absent.
func denying(t *testing.T, denies func(right) bool) kubernetes.Interface {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		var review authorizationv1.SelfSubjectAccessReview
		if path.Base(r.URL.Path) == "absent" {
			w.WriteHeader(http.StatusNotFound)
		} else if r.Method == http.MethodPost && assert.NoError(t, json.NewDecoder(r.Body).Decode(&review)) {
			review.Status.Allowed = !denies(*review.Spec.ResourceAttributes)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(review))
	}))
	t.Cleanup(server.Close)
	inJSON := rest.ContentConfig{ContentType: "application/json"}
	return kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1, ContentConfig: inJSON})
}

func TestRightsAreCheckedInEachFollowedNamespace(t *testing.T) {
	var logged bytes.Buffer
	o := Options{Settings: model.Settings{Namespaces: []string{"shop", "bank", "absent"}}, Log: slog.New(slog.NewTextHandler(&logged, nil))}
	writesElsewhere := func(r right) bool {
		return r.Resource == "pods" && r.Verb == "delete" && r.Namespace != "shop" && r.Namespace != "bank"
	}
	require.NoError(t, checkRights(t.Context(), o, denying(t, writesElsewhere)))
	assert.Regexp(t, `does not exist.* namespace=absent`, logged.String())

	err := checkRights(t.Context(), o, denying(t, func(r right) bool { return r.Subresource == "binding" && r.Namespace == "bank" }))
	assert.ErrorContains(t, err, "lacks the right to create pods/binding in bank; grant that, or do without")
}

func TestNoFlagIsAdvisedForARightThatADryRunNeedsToo(t *testing.T) {
	o := Options{Lease: &Lease{Namespace: "ops", Name: "berth"}}
	for _, resource := range []string{"nodes", "events", "leases", "pods"} {
		err := checkRights(t.Context(), o, denying(t, func(r right) bool { return r.Resource == resource }))
		require.ErrorContains(t, err, " "+resource)
		assert.NotContains(t, err.Error(), "--")
	}
}
