package protocol

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Describe words an error for a log or an Event. The API server's own message may quote the object, with its secrets
// and command lines, so all that is taken from it is the name of a webhook, a policy or a right.
func Describe(err error) string {
	switch status := statusOf(err); {
	case err == nil:
		return ""
	case ours(err):
		return err.Error()
	case forbiddenByBudget(err):
		return "a disruption budget forbids it"
	case status.Code != 0:
		return describeStatus(status)
	case neverConnected(err):
		return "berth could not connect to the API server"
	case errors.Is(err, context.DeadlineExceeded):
		return "the API server took too long to answer"
	case errors.Is(err, context.Canceled):
		return "berth is no longer the one to write"
	}
	return "the API server gave no usable answer"
}

func describeStatus(status metav1.Status) string {
	name := http.StatusText(int(status.Code))
	text := strings.TrimSpace(fmt.Sprintf("the API server answered %d %s", status.Code, name))
	if slices.Contains(knownReasons, status.Reason) && string(status.Reason) != strings.ReplaceAll(name, " ", "") {
		text += fmt.Sprintf(" (%s)", status.Reason)
	}
	if cause := admissionCause(status); cause != "" {
		return text + ", because " + cause
	}
	if right := missingRight(status); right != "" {
		return text + ", because berth lacks the right to " + right
	}
	return text
}

// knownReasons are Kubernetes's own. A webhook may put any text in that field.
var knownReasons = []metav1.StatusReason{
	metav1.StatusReasonUnauthorized, metav1.StatusReasonForbidden, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists,
	metav1.StatusReasonConflict, metav1.StatusReasonGone, metav1.StatusReasonInvalid, metav1.StatusReasonServerTimeout,
	metav1.StatusReasonStoreReadError, metav1.StatusReasonTimeout, metav1.StatusReasonTooManyRequests, metav1.StatusReasonBadRequest,
	metav1.StatusReasonMethodNotAllowed, metav1.StatusReasonNotAcceptable, metav1.StatusReasonRequestEntityTooLarge,
	metav1.StatusReasonUnsupportedMediaType, metav1.StatusReasonInternalError, metav1.StatusReasonExpired,
	metav1.StatusReasonServiceUnavailable,
}

// Each pattern is anchored in the words that k8s.io/apiserver puts first, ahead of any text from a webhook or an object.
const (
	dnsName     = `([a-z0-9.-]{1,253})`
	isForbidden = `^[a-z0-9.-]+ (?:"[a-z0-9.-]*" )?is forbidden: `
)

var (
	admissionCauses = []struct {
		pattern *regexp.Regexp
		text    string
	}{
		{regexp.MustCompile(`^Internal error occurred: failed calling webhook "` + dnsName + `"`), "it could not call the webhook %s"},
		{regexp.MustCompile(`^admission webhook "` + dnsName + `" denied the request`), "the webhook %s denied the request"},
		{regexp.MustCompile(isForbidden + `ValidatingAdmissionPolicy '` + dnsName + `'`), "the admission policy %s denied the request"},
	}
	rightPattern = regexp.MustCompile(isForbidden + `User "[^"]*" cannot ([a-z]{1,20}) resource "([a-z/]{1,100})"`)
)

func admissionCause(status metav1.Status) string {
	for _, cause := range admissionCauses {
		if match := cause.pattern.FindStringSubmatch(status.Message); match != nil {
			return fmt.Sprintf(cause.text, match[1])
		}
	}
	return ""
}

func missingRight(status metav1.Status) string {
	if match := rightPattern.FindStringSubmatch(status.Message); match != nil {
		return match[1] + " " + match[2]
	}
	return ""
}
