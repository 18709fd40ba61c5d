package live

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
)

// laggingCache is an API server whose etcd is at revision 20, where a pod was bound at 15.
type laggingCache struct {
	t *testing.T
	// versions are those that its cache is at, one for each list. The last one stays.
	versions []string
	asked    []string
}

func (c *laggingCache) RoundTrip(r *http.Request) (*http.Response, error) {
	bound := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "bound", ResourceVersion: "15"}}
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "20"}}
	kind, answer := "PodList", runtime.Object(list)
	switch least := r.FormValue("resourceVersion"); {
	case path.Base(r.URL.Path) == bound.Name:
		kind, answer = "Pod", &bound
	case r.URL.Path == "/api/v1/pods":
		assert.NotEmpty(c.t, least, "etcd would read every pod")
		list.ResourceVersion = max(least, c.versions[min(len(c.asked), len(c.versions)-1)])
		if c.asked = append(c.asked, least); list.ResourceVersion >= bound.ResourceVersion {
			list.Items = []corev1.Pod{bound}
		}
	}
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	_, err := response.Write(encode(c.t, kind, answer))
	return response.Result(), err
}

func TestPodsOnWaitsForTheAPIServersCache(t *testing.T) {
	bound := store.Key{Kind: store.KindPod, Namespace: "shop", Name: "bound"}
	for name, test := range map[string]struct {
		versions []string
		changed  []store.Key
		asked    []string
		pods     int
	}{
		"it is current":                        {[]string{"20"}, nil, []string{"0"}, 1},
		"it catches up":                        {[]string{"10", "21"}, nil, []string{"0", "0"}, 1},
		"it stops at the last pod":             {[]string{"10", "10", "15"}, nil, []string{"0", "0", "0"}, 1},
		"it hangs behind the caller's own pod": {[]string{"10"}, []store.Key{bound}, []string{"0", "0", "15"}, 1},
		"the limit: it hangs behind another's": {[]string{"10"}, nil, []string{"0", "0", "0"}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &laggingCache{t: t, versions: test.versions}
			w, err := New(&rest.Config{Host: "http://unused.invalid", Transport: server}, Options{})
			require.NoError(t, err)

			pods, err := w.PodsOn(context.Background(), "n1", test.changed...)

			require.NoError(t, err, name)
			assert.Len(t, pods, test.pods, name)
			assert.Equal(t, test.asked, server.asked, name)
		})
	}
}
