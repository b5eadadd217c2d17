package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

var (
	errUnauthorized       = apierrors.NewUnauthorized("Unauthorized")
	errNoSuchPath         = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
	errNobodyImpersonated = apierrors.NewBadRequest("impersonation needs the Impersonate-User header")
	errWildcard           = forbidden("the workspace * serves only discovery and OpenAPI; name a workspace")

	// errNoEntry is also the answer for a workspace that does not exist, so it names none.
	errNoEntry = forbidden("you may not enter this workspace, or it does not exist")
	// errUndisclosed answers a caller whose access cannot be checked. It does not
	// tell an unknown workspace from an unbound one, or from a cold start.
	errUndisclosed = RetryLater("this workspace cannot be served at the moment")

	errVersionExpired = apierrors.NewResourceExpired("the resourceVersion is too old, or unknown to this server; list again without one")
	errTokenExpired   = apierrors.NewResourceExpired("the continue token is too old, or unknown to this server; list again without one")
)

func failure(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func forbidden(format string, args ...any) error {
	return failure(http.StatusForbidden, metav1.StatusReasonForbidden, fmt.Sprintf(format, args...))
}

// RetryLater returns a temporary error. Its status is 429, because Platform Mesh's portal retries no other.
func RetryLater(format string, args ...any) error {
	return apierrors.NewTooManyRequests(fmt.Sprintf(format, args...), 1)
}

// WithheldError says that a workspace does not let the service read what it needs. It is sent as a 403, and never cached as a denial.
type WithheldError struct{ Cause error }

func (e WithheldError) Error() string { return e.Cause.Error() }

func kcpUnavailable() error {
	err := apierrors.NewServiceUnavailable("kcp could not be asked about your access")
	err.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	return err
}

func statusOf(err error) *metav1.Status {
	if withheld, ok := errors.AsType[WithheldError](err); ok {
		err = forbidden("%v", withheld)
	}
	return responsewriters.ErrorToAPIStatus(err)
}

func writeError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	if status.Code == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodGet)
	}
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
