package placement

import (
	"cmp"
	"maps"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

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
