package protocol

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// staleError says why a proof no longer holds.
type staleError struct{ error }

// finalError is a failure that another try cannot mend.
type finalError struct{ error }

// Stalef returns an error that ends an action as Stale. Its text is shown to users.
func Stalef(format string, args ...any) error { return staleError{fmt.Errorf(format, args...)} }

// Finalf returns an error that ends an action as Failed. Its text is shown to users.
func Finalf(format string, args ...any) error { return finalError{fmt.Errorf(format, args...)} }

// ours holds for an error that berth worded itself, and that ends the action.
func ours(err error) bool {
	return errors.As(err, new(staleError)) || errors.As(err, new(finalError))
}

// statusOf returns the API server's answer. Its Code is 0 if there was none.
func statusOf(err error) metav1.Status {
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		return status.Status()
	}
	return metav1.Status{}
}

func forbiddenByBudget(err error) bool {
	return apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

// movedOn holds when the cluster is no longer as the proof had it.
func movedOn(err error) bool {
	changed := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
	return errors.As(err, new(staleError)) || changed && !stoppedAtAdmission(err)
}

// isFailure leaves out the answers that a healthy API server gives in the ordinary course of a repair.
func isFailure(err error) bool {
	if err == nil || ours(err) || errors.Is(err, context.Canceled) {
		return false
	}
	return !movedOn(err) && !apierrors.IsAlreadyExists(err) && !forbiddenByBudget(err)
}

func neverConnected(err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && (failure.Op == "dial" || failure.Op == "proxyconnect")
}

// stoppedAtAdmission holds whatever the status is: admission comes before storage.
func stoppedAtAdmission(err error) bool { return admissionCause(statusOf(err)) != "" }

// unconfirmed holds for an answer, or the lack of one, that leaves open whether a write was made.
func unconfirmed(err error) bool {
	if err == nil || ours(err) || neverConnected(err) || stoppedAtAdmission(err) {
		return false
	}
	code := statusOf(err).Code
	return code == 0 || code >= http.StatusInternalServerError
}

// finished holds for an unconfirmed write that the server has ended. After a timeout, it may still be working on it.
func finished(err error) bool {
	code := statusOf(err).Code
	return code == http.StatusInternalServerError || code == http.StatusServiceUnavailable
}

// Transient holds for an error that may be gone within a second. It leaves out a request that ran out of time, and a
// webhook, which may take ten seconds to fail: by then the proof is too old for another try.
func Transient(err error) bool {
	if errors.Is(err, context.DeadlineExceeded) || stoppedAtAdmission(err) || forbiddenByBudget(err) {
		return false
	}
	return unconfirmed(err) || neverConnected(err) || apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err)
}
