package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
)

// startingServer serves one Cluster, and can be put in each state that a real server passes through as it starts.
type startingServer struct {
	undiscovered bool
	// status, if set, answers each list of Clusters.
	status int
}

func (s startingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const group = "/apis/apps.kubeblocks.io/v1"
	w.Header().Set("Content-Type", "application/json")
	switch path := r.URL.Path; {
	case path == "/apis" && s.undiscovered:
		fmt.Fprint(w, `{"kind": "APIGroupList", "apiVersion": "v1"}`)
	case path == "/apis":
		fmt.Fprint(w, `{"kind": "APIGroupList", "apiVersion": "v1", "groups": [{"name": "apps.kubeblocks.io", "versions": [{"version": "v1"}]}]}`)
	case path == group:
		fmt.Fprint(w, `{"kind": "APIResourceList", "apiVersion": "v1", "resources": [{"name": "clusters"}]}`)
	case path == group+"/clusters" && s.status != 0:
		w.WriteHeader(s.status)
	case path == group+"/clusters":
		fmt.Fprint(w, `{"kind": "ClusterList", "apiVersion": "apps.kubeblocks.io/v1",
			"items": [{"kind": "Cluster", "apiVersion": "apps.kubeblocks.io/v1", "metadata": {"namespace": "shop", "name": "db"}}]}`)
	case strings.Contains(path, "kubeblocks"):
		w.WriteHeader(http.StatusNotFound)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func TestAServerThatIsStartingDeletesNothing(t *testing.T) {
	const present, absent, fails = "present", "absent", "fails"
	for name, c := range map[string]struct {
		server       startingServer
		first, later string
	}{
		"discovery is incomplete":     {startingServer{undiscovered: true}, present, present},
		"definitions are not loaded":  {startingServer{undiscovered: true, status: http.StatusServiceUnavailable}, fails, fails},
		"roles are not loaded":        {startingServer{status: http.StatusForbidden}, absent, fails},
		"neither are loaded":          {startingServer{undiscovered: true, status: http.StatusForbidden}, absent, fails},
		"the control: it has no kind": {startingServer{undiscovered: true, status: http.StatusNotFound}, absent, absent},
	} {
		t.Run(name, func(t *testing.T) {
			var state atomic.Pointer[startingServer]
			state.Store(&startingServer{})
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { state.Load().ServeHTTP(w, r) }))
			defer server.Close()
			connect := func() *Watchers {
				w, err := New(&rest.Config{Host: server.URL}, Options{})
				require.NoError(t, err)
				return w
			}
			read := func(w *Watchers) string {
				switch facts, _, err := w.ReadAll(t.Context()); {
				case err != nil:
					return fails
				case slices.ContainsFunc(facts, func(f store.Fact) bool { return f.Kind() == store.KindCluster }):
					return present
				}
				return absent
			}
			steady := connect()
			require.Equal(t, present, read(steady))

			state.Store(&c.server)

			assert.Equal(t, c.later, read(steady), "for one that has read before")
			assert.Equal(t, c.first, read(connect()), "for a first read")
		})
	}
}
