package relocate

import (
	"slices"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// refuseVolumes keeps a replica whose new volumes would not be like the old, or would not be made where the pod goes.
func (p *Planner) refuseVolumes(plan *MovePlan) *Refusal {
	if len(plan.replacement.claims) == 0 {
		return refuse(model.VolumeWouldDiffer, wording.NoOwnClaim)
	}
	for _, fresh := range plan.replacement.claims {
		why := p.difference(plan, fresh.like, fresh.ClaimSpec)
		// A rebuild in place goes by the component's templates, even for the pod of an instance template.
		if common, found := p.specOf(plan.Group.Component.Claims, plan.Pod, fresh.like); why == nil && found && plan.Way == store.RebuildInPlace {
			why = p.difference(plan, fresh.like, common)
		}
		if why == nil {
			why = p.whyElsewhere(fresh)
		}
		if why != nil {
			return refuse(model.VolumeWouldDiffer, why)
		}
	}
	return nil
}

// difference lets a replica that is down come back on a larger volume, which is better than none.
func (p *Planner) difference(plan *MovePlan, old *store.Claim, fresh store.ClaimSpec) model.Phrase {
	switch {
	case fresh.Class != old.Class:
		return wording.ClassWouldDiffer{Claim: old, Class: fresh.Class}
	case fresh.Bytes < old.Bytes:
		return wording.ClaimWouldShrink{Claim: old}
	case fresh.Bytes > max(old.Bytes, old.Capacity) && !plan.Lost:
		return wording.ClaimWouldGrow{Claim: old}
	}
	return nil
}

func (p *Planner) whyElsewhere(fresh newClaim) model.Phrase {
	if class := p.classOf(fresh.Claim); fresh.Class == "" || class != nil && !class.WaitsForPod && !class.MadeOnAttach {
		return wording.ClassBindsAtOnce{Class: fresh.Class}
	}
	if reserved := p.world.ReservedFor(fresh.like); reserved != nil {
		return wording.VolumeReserved{Volume: reserved, Claim: fresh.like}
	}
	return nil
}

func (p *Planner) classOf(claim *store.Claim) *store.StorageClass {
	return store.Get[*store.StorageClass](p.view.Snap, "", claim.Class)
}

// volumeObstacle says what the scheduler overlooks on a node that it would give the newcomer, or is nil.
func (p *Planner) volumeObstacle(world placement.World, n newcomer, node *store.Node) model.Phrase {
	for _, claim := range n.claims {
		class := p.classOf(claim.Claim)
		switch {
		case class == nil:
		case class.Dynamic() && p.lacksDriver(node, class.Provisioner):
			return wording.LacksDriver{Class: class}
		case !class.Dynamic():
			// A static volume is often far larger than its claim, and so may the data be.
			world = world.Provisioned(claim.Claim, node)
			if volume := p.volumeOf(world, claim); volume != nil && volume.Offer.Bytes < claim.least {
				return wording.VolumeTooSmall{Volume: volume, Claim: claim.like}
			}
		}
	}
	return nil
}

// volumeOf returns the Available volume that a world has given a claim, or nil.
func (p *Planner) volumeOf(world placement.World, claim newClaim) *store.Volume {
	return store.Get[*store.Volume](p.view.Snap, "", world.Claim(claim.Namespace, claim.Name).Volume)
}

// lacksDriver is false for a provisioner that no node has registered, since that is no CSI driver.
func (p *Planner) lacksDriver(node *store.Node, driver string) bool {
	csi := store.Get[*store.CSINode](p.view.Snap, "", node.Name)
	return (csi == nil || !slices.Contains(csi.Drivers, driver)) && p.drivers()[driver]
}

func registeredDrivers(snap *store.Snapshot) map[string]bool {
	drivers := map[string]bool{}
	for csi := range store.All[*store.CSINode](snap) {
		for _, driver := range csi.Drivers {
			drivers[driver] = true
		}
	}
	return drivers
}

// afterSpare returns the world without the Available volumes that a plan's spare uses and leaves Released.
func (p *Planner) afterSpare(plan *MovePlan) placement.World {
	world := p.world
	if plan.SpareNode == nil {
		return world
	}
	for _, claim := range p.newcomer(plan.Group, plan.Spare).claims {
		if class := p.classOf(claim.Claim); class == nil || class.Dynamic() {
			continue
		}
		claim.Name += " beside " + plan.Pod.Name
		if used := world.Provisioned(claim.Claim, plan.SpareNode); p.volumeOf(used, claim) != nil && p.volumeOf(used, claim).Retained {
			world = used
		}
	}
	return world
}
