package helm_test

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// right is one verb on one resource, as in "create pods/binding" or "get leases.coordination.k8s.io berth".
func right(verb, group, resource, name string) string {
	if group != "" {
		resource += "." + group
	}
	if name != "" {
		resource += " " + name
	}
	return verb + " " + resource
}

func set(rights []string) []string {
	slices.Sort(rights)
	return slices.Compact(rights)
}

func granted(rules []rbacv1.PolicyRule) (rights []string) {
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				rights = append(rights, right(verb, "", url, ""))
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						rights = append(rights, right(verb, group, resource, name))
					}
				}
			}
		}
	}
	return set(rights)
}

func needed(settings model.Settings) (rights []string) {
	// berth starts without the optional kinds.
	for _, kind := range store.Kinds() {
		if kind.ForDrains && settings.OnDrain == store.DrainOff {
			continue
		}
		if kind.ForDrains && kind.Fetched {
			rights = append(rights, right("get", kind.Groups[0], kind.Resource, ""))
		}
		for _, verb := range []string{"list", "watch"} {
			if kind.Optional {
				rights = append(rights, right(verb, kind.Groups[0], kind.Resource, ""))
			}
			if kind.Optional && kind.Custom {
				rights = append(rights, right(verb, "apiextensions.k8s.io", "customresourcedefinitions", kind.Resource+"."+kind.Groups[0]))
			}
		}
	}
	if settings.OnDrain != store.DrainOff && !settings.DryRun {
		rights = append(rights, right("get", rbacv1.GroupName, "clusterroles", "berth-budgets"))
	}
	for _, r := range slices.Concat(watchers.Rights(), actions.Rights(settings)) {
		if r.Namespace == "" {
			rights = append(rights, right(r.Verb, r.Group, path.Join(r.Resource, r.Subresource), r.Name))
		}
	}
	return set(rights)
}

func TestTheChartGrantsWhatTheCodeNeedsAndNoMore(t *testing.T) {
	cases := []model.Settings{
		{},
		{MoveStarted: true},
		{RecoverAfter: time.Hour},
		{RecoverAfter: time.Hour, DryRun: true},
		{RecoverAfter: time.Hour, Disabled: model.Repairs()},
		{OnDrain: store.DrainMove, DryRun: true},
		{OnDrain: store.DrainProtect, Disabled: model.Repairs()},
		{MoveStarted: true, DryRun: true},
		{MoveStarted: true, Disabled: model.Repairs()},
	}
	for i := range model.Repairs() {
		cases = append(cases, model.Settings{MoveStarted: true, Disabled: slices.Delete(model.Repairs(), i, i+1)})
	}
	for _, settings := range cases {
		disabled, err := json.Marshal(append([]model.Repair{}, settings.Disabled...))
		require.NoError(t, err)
		values := fmt.Sprintf("{dryRun: %t, moveStarted: %t, disable: %s}", settings.DryRun, settings.MoveStarted, disabled)
		if settings.RecoverAfter > 0 {
			values = fmt.Sprintf("{recoverAfter: %s, %s", settings.RecoverAfter, values[1:])
		}
		if settings.OnDrain != store.DrainOff {
			values = fmt.Sprintf("{onDrain: %s, %s", settings.OnDrain, values[1:])
		}
		t.Run(values, func(t *testing.T) {
			objects := render(t, values)
			assert.Equal(t, needed(settings), granted(as[rbacv1.ClusterRole](t, objects["ClusterRole/berth"]).Rules))
			assert.Equal(t, []string{
				"create leases.coordination.k8s.io",
				"get leases.coordination.k8s.io berth",
				"update leases.coordination.k8s.io berth",
			}, granted(as[rbacv1.Role](t, objects["Role/berth"]).Rules))
		})
	}
}

func TestFollowedNamespacesGetTheWritesByARoleEach(t *testing.T) {
	settings := model.Settings{Namespaces: []string{"shop", "ops", "shop"}, MoveStarted: true, OnDrain: store.DrainMove}
	objects := render(t, "{namespaces: [shop, ops, shop], moveStarted: true, onDrain: move}")

	clusterWide := granted(as[rbacv1.ClusterRole](t, objects["ClusterRole/berth"]).Rules)
	assert.Equal(t, needed(settings), clusterWide)
	assert.Equal(t,
		[]string{"patch addons.extensions.kubeblocks.io", "patch backuprepos.dataprotection.kubeblocks.io", "patch persistentvolumes"},
		slices.DeleteFunc(clusterWide, regexp.MustCompile(`^(get|list|watch) `).MatchString))
	want, got := map[string][]string{}, map[string][]string{}
	for _, r := range actions.Rights(settings) {
		if r.Namespace != "" {
			want[r.Namespace] = set(append(want[r.Namespace], right(r.Verb, r.Group, path.Join(r.Resource, r.Subresource), r.Name)))
		}
	}
	for key, object := range objects {
		if strings.HasPrefix(key, "Role/berth-writes") {
			got[object.GetNamespace()] = granted(as[rbacv1.Role](t, object).Rules)
		}
	}
	assert.Equal(t, want, got)
	assert.Equal(t, []string{"create events"}, got["default"])
}

func TestTheWritePolicyIsThereWhereItCanBe(t *testing.T) {
	const policy = "ValidatingAdmissionPolicy/berth-writes"
	assert.Contains(t, render(t, "writePolicy: null"), policy, "as after an upgrade that reuses older values")
	assert.NotContains(t, render(t, "sidecar: {enabled: true}"), policy)
	assert.NotContains(t, render(t, "", "--kube-version=1.29.0"), policy)
	assert.NotContains(t, render(t, "", "--api-versions=v1/Pod"), policy, "a cluster that lists its kinds, and not this one")
}

// The tests below hold even if the code and the chart are widened together.

func TestADryRunCanWriteOnlyEvents(t *testing.T) {
	objects := render(t, "{dryRun: true, moveStarted: true, recoverAfter: 1h, onDrain: move}")
	for _, rule := range as[rbacv1.ClusterRole](t, objects["ClusterRole/berth"]).Rules {
		if slices.Equal(rule.Resources, []string{"events"}) {
			assert.Subset(t, []string{"create", "list", "watch"}, rule.Verbs)
		} else {
			assert.Subset(t, []string{"get", "list", "watch"}, rule.Verbs, rule.Resources)
		}
	}
}

func TestNoValuesGrantTheWorstRights(t *testing.T) {
	rights := granted(as[rbacv1.ClusterRole](t, render(t, "{moveStarted: true, recoverAfter: 1h, onDrain: move}")["ClusterRole/berth"]).Rules)
	require.Contains(t, rights, "delete pods")
	for _, right := range rights {
		assert.NotRegexp(t, `\*|secrets|configmaps|/(attach|log|status|finalizers)`, right)
		if strings.HasPrefix(right, "delete") {
			assert.Contains(t, []string{"delete pods", "delete restores.dataprotection.kubeblocks.io", "delete poddisruptionbudgets.policy"}, right)
		}
		assert.NotRegexp(t, `^(create|update|patch) nodes|^create persistentvolumes`, right)
	}
	for _, right := range granted(as[rbacv1.ClusterRole](t, render(t, "")["ClusterRole/berth"]).Rules) {
		assert.NotRegexp(t, `/(exec|eviction)|^patch persistentvolumes$|^create opsrequests`, right, "by default")
	}
}
