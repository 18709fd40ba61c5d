package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const maxReviewsAtOnce = 8

type right = authorizationv1.ResourceAttributes

// checkRights names the rights that berth lacks, and advises a flag only where one would help.
func checkRights(ctx context.Context, o Options, client kubernetes.Interface) error {
	essential := append(watchers.Rights(), actions.Rights(model.Settings{DryRun: true, Namespaces: o.Settings.Namespaces})...)
	if o.Lease != nil {
		essential = append(essential, o.Lease.rights()...)
	}
	if o.Settings.OnDrain != store.DrainOff {
		// Unseen, somebody's own budget would get a second beside it, and every eviction would fail.
		essential = append(essential, onBudgets("get", "list", "watch")...)
	}
	isEssential := func(r right) bool { return slices.Contains(essential, r) }
	denied, err := deniedRights(ctx, client, slices.Concat(essential, slices.DeleteFunc(actions.Rights(o.Settings), isEssential)))
	if err != nil {
		return fmt.Errorf("cannot check berth's rights: %w", err)
	}
	for _, namespace := range o.Settings.Namespaces {
		within := func(r right) bool { return r.Namespace == namespace && r.Resource != "leases" }
		if slices.ContainsFunc(denied, within) && isAbsent(ctx, client, namespace) {
			o.Log.Warn("a followed namespace does not exist; once it does, grant berth its rights there", "namespace", namespace)
			denied = slices.DeleteFunc(denied, within)
		}
	}
	switch {
	case slices.ContainsFunc(denied, isEssential):
		return fmt.Errorf("berth lacks the right to %s; grant that, because no flag lets berth run without its reads, Events and Lease",
			describeRights(denied))
	case len(denied) > 0:
		return fmt.Errorf("berth lacks the right to %s; grant that, or do without the repairs that need it (--disable, --dry-run)",
			describeRights(denied))
	}
	return nil
}

// MayWatch reports whether some credentials are known to be allowed all of the daemon's reads.
func MayWatch(ctx context.Context, config *rest.Config) bool {
	return may(ctx, config, watchers.Rights())
}

// mayRemoveBudgets reports whether a daemon whose mode has been switched off can clear up what it made before.
func mayRemoveBudgets(ctx context.Context, config *rest.Config) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return may(ctx, config, onBudgets("get", "list", "watch", "delete"))
}

func onBudgets(verbs ...string) (rights []right) {
	budgets := store.KindBudget.Spec()
	for _, verb := range verbs {
		rights = append(rights, right{Verb: verb, Group: budgets.Groups[0], Resource: budgets.Resource})
	}
	return rights
}

func may(ctx context.Context, config *rest.Config, rights []right) bool {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return false
	}
	denied, err := deniedRights(ctx, client, rights)
	return err == nil && len(denied) == 0
}

// isAbsent tells the namespace in which no Role can exist yet.
func isAbsent(ctx context.Context, client kubernetes.Interface, namespace string) bool {
	_, err := client.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

func deniedRights(ctx context.Context, client kubernetes.Interface, rights []right) ([]right, error) {
	denied := make([]bool, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxReviewsAtOnce)
	for i := range rights {
		group.Go(func() error {
			question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &rights[i]}}
			answer, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
			denied[i] = err == nil && !answer.Status.Allowed
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var lacking []right
	for i, r := range rights {
		if denied[i] {
			lacking = append(lacking, r)
		}
	}
	return lacking, nil
}

// describeRights words rights, as in "list, watch nodes; patch pods in shop".
func describeRights(rights []right) string {
	var objects []string
	verbs := map[string][]string{}
	for _, right := range rights {
		object := objectOf(right)
		if verbs[object] == nil {
			objects = append(objects, object)
		}
		verbs[object] = append(verbs[object], right.Verb)
	}
	for i, object := range objects {
		objects[i] = strings.Join(verbs[object], ", ") + " " + object
	}
	return strings.Join(objects, "; ")
}

func objectOf(right authorizationv1.ResourceAttributes) string {
	object := right.Resource
	for _, part := range [][2]string{{".", right.Group}, {"/", right.Subresource}, {" named ", right.Name}, {" in ", right.Namespace}} {
		if part[1] != "" {
			object += part[0] + part[1]
		}
	}
	return object
}
