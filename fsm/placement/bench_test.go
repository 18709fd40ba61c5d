package placement_test

import (
	"fmt"
	"testing"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const podsPerNode = 30

// largeCluster deals its pods evenly to namespaces. A tenth are database pods, in groups of three that repel each
// other, and each mounts a volume.
func largeCluster(nodes, namespaces int) *store.Snapshot {
	all := facts{class(), claim("data")}
	nodeName := func(i int) string { return fmt.Sprintf("%c%05d", 'a'+i%nodes%3, i%nodes) }
	for i := range nodes {
		all = append(all,
			node(nodeName(i), func(n *store.Node) { n.MaxPods = 110 }),
			&store.CSINode{Meta: store.Meta{Name: nodeName(i)}, Limits: map[string]int32{"csi": 25}})
	}
	for i := range nodes * podsPerNode {
		group, namespace := i/3, "ns"
		if n := group / 10 % namespaces; n > 0 {
			namespace = fmt.Sprint("ns", n)
		}
		p := pod(fmt.Sprintf("%s/pod-%06d", namespace, i), on(nodeName(i+i/nodes)), cpu(100), member(group))
		if group%10 == 0 {
			changed(p, []podOption{apartFromGroup(group), mounting(p.Name)})
		}
		all = append(all, p)
	}
	return store.New(all...).Snapshot()
}

func member(group int) podOption {
	return labelled(store.Labels(fmt.Sprintf("%s=group-%d,%s=kubeblocks,%s=mysql", store.LabelCluster, group, store.LabelManagedBy, store.LabelComponent)))
}

func apartFromGroup(group int) podOption {
	return awayFrom(term(fmt.Sprintf("%s=group-%d,%s=mysql", store.LabelCluster, group, store.LabelComponent), host))
}

// BenchmarkDiagnose reports the time for each node too, which stays level if the cost is linear.
func BenchmarkDiagnose(b *testing.B) {
	helper := pod("p", cpu(100), member(0), apartFromGroup(0))
	pods := []struct {
		name string
		pod  *store.Pod
	}{
		{"helper", helper},
		{"database", pod("p", cpu(100), member(0), apartFromGroup(0), mounting("data"), spreading(store.LabelCluster+"=group-0", zone))},
		{"too-large", pod("p", cpu(3000), member(0), apartFromGroup(0))},
	}
	for _, size := range []struct{ nodes, namespaces int }{{500, 50}, {5000, 50}, {5000, 1}} {
		b.Run(fmt.Sprintf("nodes=%d/namespaces=%d", size.nodes, size.namespaces), func(b *testing.B) {
			snap := largeCluster(size.nodes, size.namespaces)
			for _, p := range pods {
				b.Run(p.name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						placement.On(snap).Diagnose(p.pod)
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size.nodes), "ns/node")
				})
			}
			b.Run("check-again", func(b *testing.B) {
				w := placement.On(snap)
				w.Check(helper, "a00000")
				b.ReportAllocs()
				for b.Loop() {
					w.Check(helper, "a00000")
				}
			})
		})
	}
}
