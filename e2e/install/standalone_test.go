package install_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/standin"
)

const everyControl = "namespaces={a,b},disable={tolerate,replace},moveStarted=true,maxAttempts=3,maxRepairsPerMinute=0," +
	"staleAfter=1h30m,controllerSelector=app in (a\\,b),log.format=text,log.level=debug,leaseDuration=30s," +
	"eventLog.enabled=true,eventLog.maxSize=1Mi,eventLog.keep=2"

func TestStandalone(t *testing.T) {
	t.Parallel()
	cp := startControlPlane(t)
	monitoring := schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}
	require.NoError(t, cp.CreateCRDs(t.Context(), append(standin.CRDs(),
		standin.OpenCRD(monitoring.WithResource("servicemonitors"), "ServiceMonitor"),
		standin.OpenCRD(monitoring.WithResource("prometheusrules"), "PrometheusRule"))))
	restricted := map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}

	t.Run("the defaults meet the restricted level", func(t *testing.T) {
		n := newNamespace(t, cp, "defaults", restricted)
		n.requirePinPolicyIsRefused()
		n.helm("install", "berth", chart)
		require.NoError(t, n.admit("berth"))
		n.requireRight("berth", bindPods, true)
		n.requireBerthWorks(n.template("berth").Spec, "berth")

		n.helm("upgrade", "berth", chart, "--set", "securityContext.seccompProfile=null")
		require.ErrorContains(t, n.admit("berth"), "violates PodSecurity", "the control: the level is enforced")

		n.helm("uninstall", "berth")
		n.requireRight("berth", bindPods, false)
		left := n.run("kubectl", "get", "-n", n.name, "-o", "name", "-l", "app.kubernetes.io/name=berth",
			"all,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings")
		assert.Empty(t, left)
	})

	t.Run("a dry run gains its rights when it ends", func(t *testing.T) {
		n := newNamespace(t, cp, "trial", restricted)
		assert.Contains(t, n.helm("install", "trial", chart, "--set", "dryRun=true"), "berth writes nothing but Events and its Lease")
		n.requireRight("trial-berth", authorizationv1.ResourceAttributes{Verb: "create", Resource: "events"}, true)
		n.requireRight("trial-berth", bindPods, false)
		n.requireBerthWorks(n.template("trial-berth").Spec, "trial-berth")

		n.helm("upgrade", "trial", chart, "--reuse-values", "--set", "dryRun=false")
		n.requireRight("trial-berth", bindPods, true)
		assert.NotContains(t, berthIn(t, n.template("trial-berth").Spec).Args, "--dry-run")
	})

	t.Run("the last release upgrades with the values that it had", func(t *testing.T) {
		const released = "../release/testdata/releases/aa68f3c/chart"
		n := newNamespace(t, cp, "upgraded", restricted)
		exec := authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "exec"}
		n.helm("install", "old", released, "--set", "recoverAfter=30m,moveStarted=true,eventLog.enabled=true,prometheusRule.enabled=true")
		n.requireRight("old-berth", exec, false)
		args, certificate := berthIn(t, n.template("old-berth").Spec).Args, n.secret("old-berth-webhook")

		n.helm("upgrade", "old", chart, "--reuse-values")

		n.requireRight("old-berth", exec, true)
		assert.Subset(t, berthIn(t, n.template("old-berth").Spec).Args, args)
		assert.Equal(t, certificate, n.secret("old-berth-webhook"))
		n.requireBerthWorks(n.template("old-berth").Spec, "old-berth")
		n.helm("upgrade", "old", chart, "--reuse-values", "--set", "onDrain=move")
		n.requireBerthWorks(n.template("old-berth").Spec, "old-berth")
		n.helm("uninstall", "old")
	})

	t.Run("writes are held to the followed namespaces and to the repairs", func(t *testing.T) {
		newNamespace(t, cp, "held", nil).requireWritesAreHeld(newNamespace(t, cp, "outside", nil))
	})

	t.Run("with every option", func(t *testing.T) {
		n := newNamespace(t, cp, "full", restricted)
		newNamespace(t, cp, "a", nil)
		notes := n.helm("install", "full", chart, "--set", everyControl, "--set", "replicas=3,podDisruptionBudget.enabled=true,"+
			"networkPolicy.enabled=true,networkPolicy.apiServerTo[0].ipBlock.cidr=10.0.0.0/28,extraArgs={--request-timeout=1m},"+
			"serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true,podLabels.team=storage,"+
			"nodeSelector.pool=system,tolerations[0].operator=Exists,imagePullSecrets[0].name=pull")
		require.NoError(t, n.admit("full-berth"))
		template := n.template("full-berth")
		assert.Contains(t, notes, "do not exist, so berth got no right to write in them: b.")
		bindIn := func(namespace string) authorizationv1.ResourceAttributes {
			right := bindPods
			right.Namespace = namespace
			return right
		}
		n.requireRight("full-berth", bindIn("a"), true)
		n.requireRight("full-berth", bindIn("kube-system"), false)
		n.requireBerthWorks(template.Spec, "full-berth")

		budget, err := n.Client.PolicyV1().PodDisruptionBudgets(n.name).Get(t.Context(), "full-berth", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Subset(t, template.Labels, budget.Spec.Selector.MatchLabels)
		n.requireServiceReaches("full-berth", "full-berth")
		n.run("kubectl", "get", "-n", n.name, "servicemonitor/full-berth", "prometheusrule/full-berth", "configmap/full-berth-dashboard")

		t.Log("an upgrade grants the rights in a namespace that has come since, and moves the event log to a claim")
		newNamespace(t, cp, "b", nil)
		n.helm("upgrade", "full", chart, "--reuse-values", "--set", "replicas=1,eventLog.existingClaim=log")
		n.requireRight("full-berth", bindIn("b"), true)
		require.NoError(t, n.admit("full-berth"))
	})
}

func (n namespace) requireServiceReaches(name, deployment string) {
	n.t.Helper()
	service, err := n.Client.CoreV1().Services(n.name).Get(n.t.Context(), name, metav1.GetOptions{})
	require.NoError(n.t, err)
	template := n.template(deployment)
	require.NotEmpty(n.t, service.Spec.Selector)
	require.True(n.t, labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(template.Labels)))
	require.Equal(n.t, berthIn(n.t, template.Spec).Ports[0].Name, service.Spec.Ports[0].TargetPort.StrVal)
}
