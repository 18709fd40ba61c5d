package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// staleError says why a proof no longer holds.
type staleError struct{ error }

// finalError is a failure that another try cannot mend.
type finalError struct{ error }

func stalef(format string, args ...any) error { return staleError{fmt.Errorf(format, args...)} }

// ours holds for an error that berth worded itself, and that ends the action.
func ours(err error) bool {
	return errors.As(err, new(staleError)) || errors.As(err, new(finalError))
}

// statusOf returns the HTTP status of the API server's answer, or 0 if there was none.
func statusOf(err error) int {
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		return int(status.Status().Code)
	}
	return 0
}

func forbiddenByBudget(err error) bool {
	return apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

// unconfirmed holds for an answer, or the lack of one, that leaves open whether a write was made.
func unconfirmed(err error) bool {
	status := statusOf(err)
	return err != nil && !ours(err) && (status == 0 || status >= http.StatusInternalServerError)
}

// transient leaves out a try that ran out of time: by then the proof is too old for another.
func transient(err error) bool {
	if errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	return unconfirmed(err) || apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) && !forbiddenByBudget(err)
}

// describe words an error for a log or an Event. The API server's own message may quote the object, with its secrets
// and command lines, so only the status is given.
func describe(err error) string {
	switch status := statusOf(err); {
	case err == nil:
		return ""
	case ours(err):
		return err.Error()
	case forbiddenByBudget(err):
		return "a disruption budget forbids it"
	case status != 0:
		return fmt.Sprintf("the API server answered %d %s", status, http.StatusText(status))
	case errors.Is(err, context.DeadlineExceeded):
		return "the API server took too long to answer"
	case errors.Is(err, context.Canceled):
		return "berth is no longer the one to write"
	}
	return "the API server gave no usable answer"
}
