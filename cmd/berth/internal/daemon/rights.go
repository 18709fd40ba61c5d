package daemon

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const maxReviewsAtOnce = 8

// lackingRights asks the API server about each right, and words those that it denies, as in "list, watch nodes; patch pods".
func lackingRights(ctx context.Context, client kubernetes.Interface, rights []authorizationv1.ResourceAttributes) (string, error) {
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
		return "", err
	}
	var objects []string
	verbs := map[string][]string{}
	for i, right := range rights {
		if !denied[i] {
			continue
		}
		object := objectOf(right)
		if verbs[object] == nil {
			objects = append(objects, object)
		}
		verbs[object] = append(verbs[object], right.Verb)
	}
	for i, object := range objects {
		objects[i] = strings.Join(verbs[object], ", ") + " " + object
	}
	return strings.Join(objects, "; "), nil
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
