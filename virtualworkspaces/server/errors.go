package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

var (
	errUnauthorized = apierrors.NewUnauthorized("Unauthorized")
	errNoSuchPath   = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
	errReadOnly     = failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "this API is read-only")
	errWildcard     = forbidden("the workspace * serves only discovery and OpenAPI; name a workspace")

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

// RetryLater is a 429, the one status that Platform Mesh's portal retries.
func RetryLater(format string, args ...any) error {
	return apierrors.NewTooManyRequests(fmt.Sprintf(format, args...), 1)
}

func kcpUnavailable() error {
	err := apierrors.NewServiceUnavailable("kcp could not be asked about your access")
	err.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	return err
}

func statusOf(err error) *metav1.Status {
	if claim, ok := errors.AsType[*catalog.ClaimError](err); ok {
		err = forbidden("%v", claim)
	} else if errors.Is(err, catalog.ErrNotMember) {
		err = RetryLater("%v; if this lasts, bind the APIExport %s there", err, marketplace.TenantExportName)
	} else if errors.Is(err, catalog.ErrClaimPending) {
		err = RetryLater("%v", err)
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
