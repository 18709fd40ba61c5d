package standin

import (
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

const addonFinalizer = "addon.kubeblocks.io/finalizer"

func (m *Manager) syncAddon(addon *kb.Addon) {
	if !hold(m.addons, addon, addonFinalizer) {
		return
	}
	phase, deleting := addon.Status.Phase, addon.DeletionTimestamp != nil
	wanted := addon.Spec.Install.Enabled && !deleting
	switch {
	case phase == kb.Enabled && wanted:
		m.deleteAddonJobs(addon)
	case phase == kb.Failed && !deleting && addon.Status.ObservedGeneration == addon.Generation:
	case phase == kb.Enabling && wanted:
		m.install(addon)
	case wanted:
		m.deleteAddonJobs(addon)
		m.setAddonPhase(addon, kb.Enabling)
	case phase == kb.Disabling:
		m.uninstall(addon)
	case phase == "":
		m.setAddonPhase(addon, kb.Disabled)
	case phase != kb.Disabled:
		m.deleteAddonJobs(addon)
		m.setAddonPhase(addon, kb.Disabling)
	default:
		m.deleteAddonJobs(addon)
		if deleting {
			release(m.addons, addon, addonFinalizer)
		}
	}
}

func (m *Manager) install(addon *kb.Addon) {
	switch job := m.addonJob(addon, "install"); {
	case job == nil:
	case job.Status.Succeeded > 0:
		m.setAddonPhase(addon, kb.Enabled)
	case job.Status.Active == 0 && job.Status.Failed > 0: // Whatever retries are left.
		m.setAddonPhase(addon, kb.Failed)
	}
}

func (m *Manager) uninstall(addon *kb.Addon) {
	switch job := m.addonJob(addon, "uninstall"); {
	case job == nil:
	case job.Status.Succeeded > 0:
		m.setAddonPhase(addon, kb.Disabled)
	case job.Status.Active == 0 && job.Status.Failed > 0:
		m.jobs.Delete(job)
	}
}

// addonJob has no owner, and carries the controllers' own scheduling rules: the fault.
func (m *Manager) addonJob(addon *kb.Addon, verb string) *batchv1.Job {
	labels := map[string]string{kb.LabelAddon: addon.Name, kb.LabelManagedBy: managedByApps}
	meta := metav1.ObjectMeta{Namespace: kb.Namespace, Name: verb + "-" + addon.Name + "-addon", Labels: labels}
	return m.jobs.Ensure(newJob(meta, labels, helperPod("helm", &m.own), 3))
}

func (m *Manager) deleteAddonJobs(addon *kb.Addon) {
	for _, job := range m.jobs.Where(func(job *batchv1.Job) bool { return job.Labels[kb.LabelAddon] == addon.Name }) {
		m.jobs.Delete(job)
	}
}

func (m *Manager) setAddonPhase(addon *kb.Addon, phase string) {
	m.addons.EditStatus(addon, func(a *kb.Addon) { a.Status = kb.Status{Phase: phase, ObservedGeneration: a.Generation} })
}
