package foresight_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// gates puts a scheduling gate on each new pod of the namespaces that it holds.
type gates struct{ sync.Map }

func serveGates(t *testing.T, l *lab.Lab) *gates {
	g := new(gates)
	server := httptest.NewTLSServer(g)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hook := registration.MutatingWebhook{
		Name: "gates.lab.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
		ClientConfig: registration.WebhookClientConfig{URL: &server.URL, CABundle: authority},
		Rules: []registration.RuleWithOperations{{
			Operations: []registration.OperationType{registration.Create},
			Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}
	hooks := &registration.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "gates"},
		Webhooks: []registration.MutatingWebhook{hook}}
	_, err := l.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(t.Context(), hooks, metav1.CreateOptions{})
	require.NoError(t, err)
	return g
}

func (g *gates) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if _, held := g.Load(review.Request.Namespace); held {
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		review.Response.Patch = []byte(`[{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "lab.test/steered"}]}]`)
	}
	review.Request = nil
	_ = json.NewEncoder(w).Encode(review) // the API server tries again
}

// steering leads the real scheduler through a forecast's example. It lets one pod at a time through its gate, with a
// selector for the example's node. The scheduler applies all its filters, so each placement is one that it could choose.
type steering struct {
	*site
	rest []choice
	// actual maps the example's names of replicas to those of the replicas that play their parts.
	actual map[string]string
	// before names the replicas that had a volume at the start. No other can play their parts.
	before []string
	// sent is the pod that has been let through and has no node yet.
	sent    *corev1.Pod
	through map[types.UID]bool
}

type choice struct{ Pod, Node string }

func (s *site) steer(f forecast) *steering {
	st := &steering{site: s, actual: map[string]string{}, through: map[types.UID]bool{}}
	if len(f.Findings) > 0 && len(f.Findings[0].Example) > 0 {
		st.rest = f.Findings[0].Example
		for _, claim := range s.observer.claims.Where(func(c *corev1.PersistentVolumeClaim) bool { return c.Namespace == s.namespace }) {
			st.before = append(st.before, strings.TrimPrefix(claim.Name, "data-"))
		}
		s.gates.Store(s.namespace, true)
	}
	return st
}

// followed reports whether the scheduler has made every choice of the example.
func (st *steering) followed() bool { return len(st.rest) == 0 && st.sent == nil }

// step takes the next step if it can. Once the example has been followed, it lets every pod through as it is.
func (st *steering) step() {
	if st.sent != nil {
		if now := st.observer.pods.Get(st.namespace, st.sent.Name); now != nil && now.UID == st.sent.UID && now.Spec.NodeName == "" {
			return
		}
		st.sent = nil
	}
	if len(st.rest) == 0 {
		st.gates.Delete(st.namespace)
	}
	for _, pod := range st.observer.podsIn(st.namespace) {
		switch {
		case len(pod.Spec.SchedulingGates) == 0 || st.through[pod.UID]:
		case len(st.rest) == 0 || replicaOf(pod) == "":
			st.release(pod, "")
		case st.otherRestoreRuns(pod):
		case st.plays(pod, st.rest[0].Pod):
			st.release(pod, st.rest[0].Node)
			st.sent, st.rest = pod, st.rest[1:]
			return
		}
	}
}

// otherRestoreRuns holds while the pods of another Restore, which all have nodes, have yet to finish. The example may count
// on their being gone, and the scheduler can take five minutes to try again a pod that their own rules have turned away.
func (st *steering) otherRestoreRuns(pod *corev1.Pod) bool {
	running, waiting := map[string]bool{}, map[string]bool{pod.Labels[kb.LabelRestore]: true}
	for _, other := range st.observer.podsIn(st.namespace) {
		if restore := other.Labels[kb.LabelRestore]; restore != "" && !kube.Finished(other) {
			running[restore], waiting[restore] = true, waiting[restore] || other.Spec.NodeName == ""
		}
	}
	for restore := range running {
		if !waiting[restore] {
			return true
		}
	}
	return false
}

// stop lets every pod through, wherever the example had got to.
func (st *steering) stop() {
	st.rest, st.sent = nil, nil
	st.step()
}

func (st *steering) release(pod *corev1.Pod, node string) {
	st.through[pod.UID] = true
	st.Pods.Edit(lab.Key(pod), func(p *corev1.Pod) {
		if p.Spec.SchedulingGates = nil; node != "" && len(p.Spec.NodeSelector) == 0 {
			p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		}
	})
}

// replicaOf names the database pod that a pod is, or whose volume it fills. It is "" for a Job that fills none.
func replicaOf(pod *corev1.Pod) string {
	if kube.OwnerKind(pod) != kube.Jobs.Name {
		return pod.Name
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && strings.HasPrefix(volume.Name, kb.RestoreVolumePrefix) {
			return strings.TrimPrefix(claim.ClaimName, "data-")
		}
	}
	return ""
}

// particulars are what tells new replicas apart that are alike: the shard's generated name, and the ordinal.
var particulars = regexp.MustCompile(`(-db)-(?:new\d|[a-z0-9]{3})-\d+$|-\d+$`)

// plays reports whether a pod can take the part of one in the example, and if so gives it that part.
func (st *steering) plays(pod *corev1.Pod, part string) bool {
	isDatabase := kube.OwnerKind(pod) == kb.InstanceSets.Name
	if strings.HasPrefix(part, "the helper of ") || strings.HasSuffix(part, "'s successor") {
		return isDatabase == strings.HasSuffix(part, "'s successor")
	}
	name, restores := strings.CutPrefix(part, "restore-of-")
	actual, known := st.actual[name]
	if !known {
		actual = replicaOf(pod)
		taken := false
		for _, other := range st.actual {
			taken = taken || other == actual
		}
		hasVolume := slices.ContainsFunc(st.before, func(old string) bool { return old == name || old == actual })
		if taken || hasVolume && name != actual || particulars.ReplaceAllString(name, "$1") != particulars.ReplaceAllString(actual, "$1") {
			return false
		}
	}
	if restores == isDatabase || actual != replicaOf(pod) {
		return false
	}
	st.actual[name] = actual
	return true
}
