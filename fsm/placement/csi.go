package placement

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// classHasCapacity weighs each claim by itself, as the scheduler does.
func (p *probe) classHasCapacity(m mount) {
	if !m.provisionsForPod() || m.claim.Bytes == 0 {
		return
	}
	if driver := store.Get[*store.CSIDriver](p.snap, "", m.class.Provisioner); driver == nil || !driver.PublishesCapacity {
		return
	}
	var enough topologies
	for capacity := range store.OfClass[*store.Capacity](p.snap, m.class.Name) {
		if capacity.Bytes >= m.claim.Bytes && capacity.Topology != nil && wellFormed(capacity.Topology) {
			enough.add(capacity.Topology)
		}
	}
	p.block(Blocker{
		Reason: StorageCapacity, Object: store.KeyOf(m.class),
		Summary: "has no " + quantity(corev1.ResourceStorage, m.claim.Bytes) + " free in the StorageClass " + m.class.Name +
			" for the claim " + m.key.Name,
	}, func(node *store.Node) bool { return !enough.selectsAny(node) })
}

// topologies is a set of node selectors. A local driver publishes one for every node, so each is filed under a label
// that it needs, and a node is tried only against those filed under its own labels.
type topologies struct {
	keys    []string
	byLabel map[domain][]*metav1.LabelSelector
	others  []*metav1.LabelSelector
}

func (t *topologies) add(selector *metav1.LabelSelector) {
	// The emptiest file keeps selectors that share a zone but not a node apart.
	var best domain
	for key, value := range selector.MatchLabels {
		label := domain{key, value}
		if best.key == "" || cmp.Or(cmp.Compare(len(t.byLabel[label]), len(t.byLabel[best])), cmp.Compare(key, best.key)) < 0 {
			best = label
		}
	}
	if best.key == "" {
		t.others = append(t.others, selector)
		return
	}
	if t.byLabel == nil {
		t.byLabel = map[domain][]*metav1.LabelSelector{}
	}
	t.byLabel[best] = append(t.byLabel[best], selector)
	if !slices.Contains(t.keys, best.key) {
		t.keys = append(t.keys, best.key)
	}
}

func (t *topologies) selectsAny(node *store.Node) bool {
	selects := func(selector *metav1.LabelSelector) bool { return matchesNode(selector, node) }
	return slices.ContainsFunc(t.others, selects) || slices.ContainsFunc(t.keys, func(key string) bool {
		return slices.ContainsFunc(t.byLabel[domain{key, node.Labels[key]}], selects)
	})
}

func matchesNode(selector *metav1.LabelSelector, node *store.Node) bool {
	for key, wanted := range selector.MatchLabels {
		if value, set := node.Labels[key]; !set || value != wanted {
			return false
		}
	}
	for i := range selector.MatchExpressions {
		r := &selector.MatchExpressions[i]
		if value, set := node.Labels[r.Key]; !satisfies(r, value, set) {
			return false
		}
	}
	return true
}

// migratedDrivers maps each in-tree provisioner to the CSI driver that now does its work.
var migratedDrivers = map[string]string{
	"kubernetes.io/aws-ebs":         "ebs.csi.aws.com",
	"kubernetes.io/azure-disk":      "disk.csi.azure.com",
	"kubernetes.io/azure-file":      "file.csi.azure.com",
	"kubernetes.io/cinder":          "cinder.csi.openstack.org",
	"kubernetes.io/gce-pd":          "pd.csi.storage.gke.io",
	"kubernetes.io/portworx-volume": "pxd.portworx.com",
	"kubernetes.io/vsphere-volume":  "csi.vsphere.vmware.com",
}

func driverOf(class *store.StorageClass) string {
	if class == nil {
		return ""
	}
	return cmp.Or(migratedDrivers[class.Provisioner], class.Provisioner)
}

// disk is what takes one of a driver's slots on a node: a volume or, until there is one, its claim.
type disk struct {
	driver string
	name   name
}

func (p *probe) diskOf(view *store.Snapshot, claim *store.Claim) disk {
	if claim.Volume != "" {
		if volume := p.volumeIn(view, claim.Volume); volume != nil {
			return disk{volume.Driver, nameOf(&volume.Meta)}
		}
	}
	if claim.Class == "" {
		return disk{}
	}
	return disk{driverOf(store.Get[*store.StorageClass](view, "", claim.Class)), nameOf(&claim.Meta)}
}

func (p *probe) filterAttachLimits(mounts []mount) {
	wanted := map[string][]disk{}
	for _, m := range mounts {
		if m.claim == nil {
			continue
		}
		if d := p.diskOf(p.snap, m.claim); d.driver != "" && !slices.Contains(wanted[d.driver], d) {
			wanted[d.driver] = append(wanted[d.driver], d)
		}
	}
	if len(wanted) == 0 {
		return
	}
	slotsOn := p.slotsByNode()
	for _, driver := range slices.Sorted(maps.Keys(wanted)) {
		full := Blocker{Reason: AttachLimit, Summary: "has reached its limit of attached volumes for the driver " + driver}
		disks := wanted[driver]
		p.block(full, func(node *store.Node) bool {
			slots := slotsOn(node.Name)
			// Most nodes are far from their limit, which shows without looking up a claim.
			most := len(disks) + int(p.load.Mounts) + slots.attachments
			if most <= slots.lowest {
				return false
			}
			limit, limited := slots.limits[driver]
			return limited && most > int(limit) && p.exceeds(int(limit), disks, node.Name)
		})
	}
}

// slots is what bears on the attach limits of a node, apart from its pods.
type slots struct {
	limits      map[string]int32
	attachments int
	// lowest is that of the limits, if there are any.
	lowest int
}

func slotsOf(csi *store.CSINode, attachments int) slots {
	s := slots{limits: csi.Limits, attachments: attachments, lowest: math.MaxInt}
	for _, limit := range csi.Limits {
		s.lowest = min(s.lowest, int(limit))
	}
	return s
}

// slotsByNode returns a function that must be called for the node that is being judged.
func (p *probe) slotsByNode() func(node string) slots {
	if p.everyNode {
		all := p.tables.allSlots(p.snap)
		return func(string) slots { return all[p.at] }
	}
	return func(node string) slots {
		if csi := store.Get[*store.CSINode](p.snap, "", node); csi != nil {
			return slotsOf(csi, len(slices.Collect(p.snap.Attachments(node))))
		}
		return slots{}
	}
}

// exceeds reports whether a node lacks the slots for disks of one driver.
func (p *probe) exceeds(limit int, wanted []disk, node string) bool {
	holders := p.holders(node, nil)
	// A nominated pod may take a slot, but one that shares a volume spares none: it may never arrive.
	return p.overfills(limit, wanted, holders, node) ||
		p.overfills(limit, wanted, slices.DeleteFunc(holders, func(pod *store.Pod) bool { return pod.Node == "" }), node)
}

func (p *probe) overfills(limit int, wanted []disk, holders []*store.Pod, node string) bool {
	driver := wanted[0].driver
	held := map[disk]bool{}
	for _, pod := range holders {
		for _, claim := range pod.Claims {
			if c := p.claimIn(p.quiet, name{pod.Namespace, claim}); c != nil {
				if d := p.diskOf(p.quiet, c); d.driver == driver {
					held[d] = true
				}
			}
		}
	}
	fresh := 0
	for _, d := range wanted {
		if !held[d] {
			fresh++
		}
	}
	// The scheduler counts a wanted volume twice if it is attached but no pod here uses it, and so must a proof.
	for attachment := range p.snap.Attachments(node) {
		if attachment.Driver == driver && attachment.Volume != "" {
			held[disk{driver, name{name: attachment.Volume}}] = true
		}
	}
	return fresh > 0 && len(held)+fresh > limit
}
