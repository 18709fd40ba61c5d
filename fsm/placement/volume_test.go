package placement_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

var user = pod("p", mounting("data"))

func TestClaims(t *testing.T) {
	bound := claim("data", boundTo("pv"))
	const away = "VolumeElsewhere"
	cases{
		"no claim":          {nil, user, thrice("ClaimMissing")},
		"terminating":       {facts{class(), claim("data", func(c *store.Claim) { c.Deleting = true })}, user, thrice("ClaimMissing")},
		"lost":              {facts{claim("data", func(c *store.Claim) { c.Volume, c.Lost = "pv", true })}, user, thrice("ClaimMissing")},
		"no volume":         {facts{volume("pv"), claim("data", boundTo("gone"))}, user, thrice("ClaimMissing")},
		"no class":          {facts{claim("data")}, user, thrice("StorageClassMissing")},
		"bound, class gone": {facts{bound, volume("pv")}, user, "ok ok ok"},
		"classless":         {facts{claim("data", func(c *store.Claim) { c.Class = "" })}, user, thrice("ClaimUnbound")},
		"immediate":         {facts{claim("data"), class(func(c *store.StorageClass) { c.WaitsForPod = false })}, user, thrice("ClaimUnbound")},
		"half bound": {
			facts{class(), volume("pv"), claim("data", func(c *store.Claim) { c.Volume = "pv" })},
			user,
			thrice("ClaimUnbound"),
		},
		"waiting": {facts{class(), claim("data")}, user, "ok ok ok"},
		"static class": {
			facts{claim("data"), class(func(c *store.StorageClass) { c.Provisioner = "kubernetes.io/no-provisioner" })},
			user,
			thrice("StaticVolume"),
		},
		"with a selector": {facts{class(), claim("data", func(c *store.Claim) { c.Selective = true })}, user, thrice("StaticVolume")},
		"selected": {
			facts{class(), claim("data", func(c *store.Claim) { c.SelectedNode = "a2" })},
			user,
			"ClaimSelected ok ClaimSelected",
		},
		"allowed zones":     {facts{class(allowing(zone, "b"), allowing(host, "a1")), claim("data")}, user, "ok StorageClassTopology ok"},
		"on a node":         {facts{bound, volume("pv", tiedTo(host, "a2"))}, user, away + " ok " + away},
		"on a node by name": {facts{bound, volume("pv", tiedTo("metadata.name", "a2"))}, user, away + " ok " + away},
		"invalid affinity":  {facts{bound, volume("pv", tiedTo(host))}, user, thrice("Unmodelled")},
		"zone label":        {facts{bound, volume("pv", zoned(zone+"=b__c")), node("a2", unzoned)}, user, away + " ok ok"},
		"deprecated label":  {facts{bound, volume("pv", zoned(corev1.LabelFailureDomainBetaZone+"=a"))}, user, "ok ok " + away},
		"in order of reason": {facts{class(allowing(zone, "b")), claim("a"), claim("b", boundTo("pv")), volume("pv", tiedTo(zone, "b"))},
			pod("p", mounting("a", "b", "a")), "VolumeElsewhere+StorageClassTopology VolumeElsewhere+StorageClassTopology ok"},
	}.run(t)
}

func TestAccessModes(t *testing.T) {
	held := func(holder *store.Pod, m ...corev1.PersistentVolumeAccessMode) facts {
		return facts{volume("pv"), claim("data", boundTo("pv"), modes(m...)), holder}
	}
	holder := pod("x", on("a1"), mounting("data"))
	cases{
		"once":                {held(holder, corev1.ReadWriteOnce), user, "ok AttachedElsewhere AttachedElsewhere"},
		"many":                {held(holder, corev1.ReadWriteOnce, corev1.ReadWriteMany), user, "ok ok ok"},
		"one pod":             {held(holder, corev1.ReadWriteOncePod), user, thrice("ClaimInUse")},
		"a finished holder":   {held(pod("x", on("a1"), mounting("data"), finished), corev1.ReadWriteOncePod), user, "ok ok ok"},
		"a nominated holder":  {held(pod("x", nominated("a1"), mounting("data")), corev1.ReadWriteOncePod), user, "ok ok ok"},
		"its own former self": {held(pod("p", on("a1"), mounting("data")), corev1.ReadWriteOncePod), user, "ok ok ok"},
	}.run(t)
}

func TestStorageCapacity(t *testing.T) {
	const full = "StorageCapacity"
	with := func(publishes bool, bytes int64, nodes string) facts {
		return facts{
			class(), claim("data"), &store.CSIDriver{Meta: store.Meta{Name: "csi"}, PublishesCapacity: publishes},
			&store.Capacity{Meta: store.Meta{Name: "some"}, Class: "fast", Bytes: bytes, Topology: selector(nodes)},
			&store.Capacity{Meta: store.Meta{Name: "nowhere"}, Class: "fast", Bytes: 9 * gi},
			&store.Capacity{Meta: store.Meta{Name: "other"}, Class: "slow", Bytes: 9 * gi, Topology: selector("")},
		}
	}
	cases{
		"on one node":   {with(true, 2*gi, host+"=a2,"+zone+"=a"), user, full + " ok " + full},
		"by expression": {with(true, 2*gi, zone+" notin (a)"), user, full + " " + full + " ok"},
		"a byte short":  {with(true, 2*gi-1, ""), user, thrice(full)},
		"not published": {with(false, 0, ""), user, "ok ok ok"},
	}.run(t)
}

func TestAttachLimits(t *testing.T) {
	oneSlotOnA1 := func(more ...store.Fact) facts {
		return append(facts{
			&store.CSINode{Meta: store.Meta{Name: "a1"}, Limits: map[string]int32{"csi": 1, "ebs.csi.aws.com": 0}},
			class(), claim("data"), claim("held", boundTo("pv")), volume("pv"),
		}, more...)
	}
	holder := pod("x", on("a1"), mounting("held"))
	attached := &store.Attachment{Meta: store.Meta{Name: "va"}, Node: "a1", Driver: "csi", Volume: "pv"}
	const full = "AttachLimit ok ok"
	cases{
		"a free slot":           {oneSlotOnA1(), user, "ok ok ok"},
		"two claims":            {oneSlotOnA1(), pod("p", mounting("data", "held")), full},
		"taken by a pod":        {oneSlotOnA1(holder), user, full},
		"by a waiting claim":    {oneSlotOnA1(holder, claim("held")), user, full},
		"by a nominated pod":    {oneSlotOnA1(pod("x", nominated("a1"), mounting("held"))), user, full},
		"shared with a nominee": {oneSlotOnA1(holder, pod("y", nominated("a1"), mounting("data"))), user, full},
		"by an attachment":      {oneSlotOnA1(attached), user, full},
		"by another driver":     {oneSlotOnA1(holder, volume("pv", func(v *store.Volume) { v.Driver = "nfs" })), user, "ok ok ok"},
		"by the same volume":    {oneSlotOnA1(holder, attached), pod("p", mounting("held")), "ok ok ok"},
		"a migrated provider":   {oneSlotOnA1(class(func(c *store.StorageClass) { c.Provisioner = "kubernetes.io/aws-ebs" })), user, full},
	}.run(t)
}

func TestReachAndProvisioned(t *testing.T) {
	const onA1, inZoneA = "ok VolumeElsewhere VolumeElsewhere", "ok ok VolumeElsewhere"
	free, zonal := volume("free"), volume("zonal", tiedTo(zone, "b"))
	for name, test := range map[string]struct {
		facts    facts
		reach    placement.Reach
		evidence string
		// usable is the verdicts once a volume has been made for a1.
		usable string
	}{
		"no evidence":          {facts{class(), volume("v", func(v *store.Volume) { v.Class = "slow" })}, placement.NodeLocal, "", onA1},
		"a free volume":        {facts{free}, placement.Free, "free", "ok ok ok"},
		"a zonal one beside":   {facts{free, zonal}, placement.Zonal, "zonal", inZoneA},
		"a local one beside":   {facts{free, zonal, volume("zz", tiedTo(host, "b1"))}, placement.NodeLocal, "zz", onA1},
		"tied by name":         {facts{volume("v", tiedTo("metadata.name", "b1"))}, placement.NodeLocal, "v", onA1},
		"tied by rack":         {facts{volume("v", tiedTo("rack", "1"))}, placement.NodeLocal, "v", onA1},
		"a deprecated label":   {facts{volume("v", zoned(corev1.LabelFailureDomainBetaZone+"=b"))}, placement.Zonal, "v", inZoneA},
		"a zone that a1 lacks": {facts{volume("v", tiedTo("topology.gke.io/zone", "b"))}, placement.Zonal, "v", onA1},
		"allowed zones":        {facts{free, class(allowing(zone, "a", "b"))}, placement.Zonal, "fast", inZoneA},
		"allowed nodes":        {facts{zonal, class(allowing(host, "a1", "a2"))}, placement.NodeLocal, "fast", onA1},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(test.facts...)
			reach := w.Reach("fast")
			assert.Equal(t, test.reach, reach.Reach)
			assert.Equal(t, test.evidence, reach.Evidence.Name)

			provisioned := w.Provisioned(claim("data"), node("a1"))
			assert.Equal(t, test.usable, verdicts(t, provisioned, user))
			for _, fit := range provisioned.Diagnose(user) {
				assert.Equal(t, fit.OK(), reach.Domain(fit.Node) == reach.Domain(node("a1")), fit.Node.Name)
			}
			assert.Nil(t, w.Claim("ns", "data"))
		})
	}
}
