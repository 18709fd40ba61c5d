package lab

import (
	"fmt"
	"path/filepath"
	"slices"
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
	err := set.Parse(flags)
	values := fmt.Sprintf("dryRun=%t,moveStarted=%t", *dryRun, *moveStarted)
	if *recoverAfter != "" {
		values += ",recoverAfter=" + *recoverAfter
	}
	if len(*disable) > 0 {
		values += ",disable={" + strings.Join(*disable, ",") + "}"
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
			"--namespace", BerthNamespace, "--show-only", "templates/rbac.yaml", "--set", values)
	}))
	return render.(func() (string, error))()
}

// installChart applies the chart's RBAC for a set of flags, and returns the release's name, which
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

	l.Eventually("the chart's rights are in force", func() bool {
		return !slices.ContainsFunc([]authorizationv1.ResourceAttributes{
			{Verb: "watch", Resource: "pods"},
			{Verb: "create", Group: "coordination.k8s.io", Resource: "leases", Namespace: BerthNamespace},
		}, func(right authorizationv1.ResourceAttributes) bool { return !l.allows(release, right) })
	})
	return release
}

func (l *Lab) allows(account string, right authorizationv1.ResourceAttributes) bool {
	user := "system:serviceaccount:" + BerthNamespace + ":" + account
	review, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(l.ctx(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &right},
	}, metav1.CreateOptions{})
	l.must(err)
	return review.Status.Allowed
}
