package lab

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BerthNamespace holds berth's ServiceAccount and Lease.
const BerthNamespace = "berth-system"

// chartValues are the values under which the chart would pass these flags. They decide the rights.
func chartValues(flags []string) (string, error) {
	set := pflag.NewFlagSet("berth run", pflag.ContinueOnError)
	set.ParseErrorsAllowlist.UnknownFlags = true
	dryRun, moveStarted := set.Bool("dry-run", false, ""), set.Bool("move-started", false, "")
	disable, recoverAfter := set.StringSlice("disable", nil, ""), set.String("recover-after", "", "")
	namespaces, onDrain := set.StringSlice("namespaces", nil, ""), set.String("on-drain", "off", "")
	err := set.Parse(flags)
	values := fmt.Sprintf("dryRun=%t,moveStarted=%t,onDrain=%s", *dryRun, *moveStarted, *onDrain)
	if *recoverAfter != "" {
		values += ",recoverAfter=" + *recoverAfter
	}
	if len(*disable) > 0 {
		values += ",disable={" + strings.Join(*disable, ",") + "}"
	}
	if len(*namespaces) > 0 {
		values += ",namespaces={" + strings.Join(*namespaces, ",") + "}"
	}
	return values, err
}

// renderedRights holds, for each release and its values, a function that runs helm once.
var renderedRights sync.Map

func renderRights(release, values string) (string, error) {
	render, _ := renderedRights.LoadOrStore(release+" "+values, sync.OnceValues(func() (string, error) {
		root, err := moduleRoot()
		if err != nil {
			return "", err
		}
		return output("helm", "template", release, filepath.Join(root, "deploy", "helm", "berth"),
			"--namespace", BerthNamespace, "--set", values, "--show-only", "templates/rbac.yaml", "--show-only", "templates/write-policy.yaml")
	}))
	return render.(func() (string, error))()
}

// installChart applies the chart's RBAC and write policy for a set of flags, and returns the release's name, which
// its ServiceAccount, roles and Lease share. The first is "berth"; equal rights share a release.
func (l *Lab) installChart(flags []string) string {
	l.t.Helper()
	values, err := chartValues(flags)
	l.must(err)
	if release, installed := l.releases[values]; installed {
		return release
	}
	release := "berth"
	if len(l.releases) == 0 {
		l.CreateNamespace(BerthNamespace)
	} else {
		release = fmt.Sprint("berth-", len(l.releases)+1)
	}
	manifest, err := renderRights(release, values)
	l.must(err)
	l.Apply(manifest)
	l.releases[values] = release

	l.Eventually("the chart's rights and its policy are in force", func() bool {
		return l.allows(release, authorizationv1.ResourceAttributes{Verb: "watch", Resource: "pods"}) && l.policyHolds(release)
	})
	return release
}

func accountOf(release string) string {
	return "system:serviceaccount:" + BerthNamespace + ":" + release
}

// policyHolds tries a write that RBAC allows by the chart's Role, and that only the policy refuses.
func (l *Lab) policyHolds(release string) bool {
	lease := `{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{"name":"another"}}`
	err := l.Client.CoordinationV1().RESTClient().Post().Namespace(BerthNamespace).Resource("leases").Param("dryRun", metav1.DryRunAll).
		SetHeader("Impersonate-User", accountOf(release)).SetHeader("Content-Type", "application/json").Body([]byte(lease)).Do(l.ctx()).Error()
	return err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy")
}

func (l *Lab) allows(release string, right authorizationv1.ResourceAttributes) bool {
	review, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(l.ctx(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: accountOf(release), ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	l.must(err)
	return review.Status.Allowed
}
