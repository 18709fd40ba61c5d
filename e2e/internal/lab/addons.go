package lab

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

// EnableAddon creates an Addon, and does not wait.
func (l *Lab) EnableAddon(name string) *kb.Addon {
	l.t.Helper()
	return l.Addons.Create(&kb.Addon{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: kb.AddonSpec{
		Type:                 "Helm",
		Helm:                 kb.AddonChart{ChartLocationURL: "file:///" + name + ".tgz", ChartsImage: "charts"},
		DefaultInstallValues: []kb.AddonInstall{{Enabled: true}},
		Install:              kb.AddonInstall{Enabled: true},
	}})
}

// DisableAddon asks for an Enabled Addon to be uninstalled, and does not wait.
func (l *Lab) DisableAddon(name string) {
	l.t.Helper()
	// No helm ran, and without helm's record of a release KubeBlocks has nothing to uninstall.
	release := "kb-addon-" + name
	_, err := l.Client.CoreV1().Secrets(kb.Namespace).Create(l.ctx(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{GenerateName: release, Labels: map[string]string{"owner": "helm", "name": release}},
		Type:       "helm.sh/release.v1",
	}, metav1.CreateOptions{})
	l.must(err)
	l.Addons.Edit(name, func(addon *kb.Addon) { addon.Spec.Install.Enabled = false })
}

// AddonPods selects the pods that install or uninstall an Addon.
func AddonPods(name string) string { return kb.LabelAddon + "=" + name }
