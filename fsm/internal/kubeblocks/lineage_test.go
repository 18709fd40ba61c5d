package kubeblocks

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/store"
)

func TestOnlyWhatNamesTheSourceIsRewritten(t *testing.T) {
	const template = `{affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [TERMS]}}}`
	expand := strings.NewReplacer(
		"INSTANCE",
		store.LabelCluster,
		"WORKLOAD",
		store.LabelWorkload,
		"POD",
		store.LabelPodName,
		"COMPONENT",
		store.LabelComponent,
	)
	policy := func(t *testing.T, text string) (p store.Policy) {
		if !strings.Contains(text, "ffinity") && !strings.Contains(text, "topologySpread") {
			text = strings.Replace(template, "TERMS", text, 1)
		}
		require.NoError(t, yaml.UnmarshalStrict([]byte(expand.Replace(text)), &p))
		return p
	}
	// An empty snapshot is the policy itself, and an empty want is no change.
	cases := map[string]struct{ have, snapshot, want, sourceNamespace string }{
		"instance": {have: `{labelSelector: {matchLabels: {INSTANCE: old}}}`, want: `{labelSelector: {matchLabels: {INSTANCE: new}}}`},
		"workload and pod names": {
			have: `{labelSelector: {matchLabels: {WORKLOAD: old-db}, matchExpressions: [{key: POD, operator: NotIn, ` +
				`values: [old-db-0, old-db-big-12]}]}}`,
			want: `{labelSelector: {matchLabels: {WORKLOAD: new-db}, matchExpressions: [{key: POD, operator: NotIn, ` +
				`values: [new-db-0, new-db-big-12]}]}}`,
		},
		"a third cluster in the same list": {
			have: `{labelSelector: {matchExpressions: [{key: INSTANCE, operator: In, values: [third, old]}, {key: INSTANCE, operator: Exists}]}}`,
			want: `{labelSelector: {matchExpressions: [{key: INSTANCE, operator: In, values: [third, new]}, {key: INSTANCE, operator: Exists}]}}`},
		"similar names": {
			have: `{labelSelector: {matchLabels: {INSTANCE: old-2, WORKLOAD: old-2-db, POD: old-db-cache-0, app: old}}}, ` +
				`{labelSelector: {matchLabels: {POD: old-db-}}}`,
		},
		"the shard placeholder": {
			have: `{labelSelector: {matchLabels: {INSTANCE: old, COMPONENT: ""}}}`,
			want: `{labelSelector: {matchLabels: {INSTANCE: new, COMPONENT: ""}}}`,
		},
		"a shard's filled placeholder": {
			have:     `{labelSelector: {matchLabels: {INSTANCE: old, COMPONENT: shard-x7k}}}`,
			snapshot: `{labelSelector: {matchLabels: {INSTANCE: old, COMPONENT: ""}}}`,
			want:     `{labelSelector: {matchLabels: {INSTANCE: new, COMPONENT: shard-x7k}}}`,
		},
		"a rule that the user added": {
			have: `{topologyKey: host, labelSelector: {matchLabels: {INSTANCE: old}}}, {topologyKey: rack, ` +
				`labelSelector: {matchLabels: {INSTANCE: old}}}`,
			snapshot: `{topologyKey: host, labelSelector: {matchLabels: {INSTANCE: old}}}`,
			want: `{topologyKey: host, labelSelector: {matchLabels: {INSTANCE: new}}}, {topologyKey: rack, ` +
				`labelSelector: {matchLabels: {INSTANCE: old}}}`,
		},
		"both names in one list": {have: `{labelSelector: {matchExpressions: [{key: INSTANCE, operator: In, values: [old, new]}]}}`},
		"both rules":             {have: `{labelSelector: {matchLabels: {INSTANCE: old}}}, {labelSelector: {matchLabels: {INSTANCE: new}}}`},
		"what KubeBlocks left of its own rewrite": {
			have:     `{labelSelector: {matchLabels: {INSTANCE: new, WORKLOAD: old-db}}}`,
			snapshot: `{labelSelector: {matchLabels: {INSTANCE: old, WORKLOAD: old-db}}}`,
			want:     `{labelSelector: {matchLabels: {INSTANCE: new, WORKLOAD: new-db}}}`,
		},
		"namespaces": {
			sourceNamespace: "prod",
			have: `{namespaces: [prod, ops], labelSelector: {matchLabels: {INSTANCE: old}}}, {namespaces: [prod], ` +
				`labelSelector: {matchLabels: {app: batch}}}`,
			want: `{namespaces: [home, ops], labelSelector: {matchLabels: {INSTANCE: new}}}, {namespaces: [prod], ` +
				`labelSelector: {matchLabels: {app: batch}}}`,
		},
		"a namespace selector after KubeBlocks's rewrite": {sourceNamespace: "prod",
			have:     `{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: prod}}, labelSelector: {matchLabels: {INSTANCE: new}}}`,
			snapshot: `{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: prod}}, labelSelector: {matchLabels: {INSTANCE: old}}}`,
			want:     `{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: home}}, labelSelector: {matchLabels: {INSTANCE: new}}}`},
		"no selector": {have: `{topologyKey: host}`},
	}
	for _, form := range []string{
		`{affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {INSTANCE: old}}}]}}}`,
		`{affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, ` +
			`podAffinityTerm: {labelSelector: {matchLabels: {INSTANCE: old}}}}]}}}`,
		`{affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, ` +
			`podAffinityTerm: {labelSelector: {matchLabels: {INSTANCE: old}}}}]}}}`,
		`{topologySpreadConstraints: [{maxSkew: 1, labelSelector: {matchLabels: {INSTANCE: old}}}]}`,
	} {
		cases[form] = struct{ have, snapshot, want, sourceNamespace string }{have: form, want: strings.Replace(form, "old", "new", 1)}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {

			l := &Lineage{
				Backup: &store.Backup{
					Source:   store.Key{Namespace: cmp.Or(c.sourceNamespace, "home"), Name: "old"},
					Policies: []store.PlacedPolicy{{Policy: policy(t, cmp.Or(c.snapshot, c.have))}},
				},
				cluster: &store.Cluster{
					Meta:  store.Meta{Namespace: "home", Name: "new"},
					Parts: []store.Part{{Name: "db"}, {Name: "shard", Shards: 1}},
				},
				components: []*store.Component{
					{Labels: store.LabelComponent + "=db", Templates: []store.InstanceTemplate{{Name: "big"}}},
					{Labels: store.LabelComponent + "=shard-x7k," + store.LabelSharding + "=shard"},
				},
			}
			have := policy(t, c.have)
			got, changed := l.Cleaned(have), l.Stale(have)
			assert.Equal(t, policy(t, cmp.Or(c.want, c.have)), got)
			assert.Equal(t, c.want != "", changed)
			assert.Equal(t, policy(t, c.have), have, "a fact is never changed in place")
			assert.False(t, l.Stale(got))
		})
	}
}
