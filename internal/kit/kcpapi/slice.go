package kcpapi

import (
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/third_party/conditions/util/conditions"
	corev1 "k8s.io/api/core/v1"
)

// Maintained says why kcp does not keep a slice's endpoints current, if it does not.
func Maintained(slice *apisv1alpha1.APIExportEndpointSlice) error {
	if !conditions.Has(slice, apisv1alpha1.APIExportValid) {
		return fmt.Errorf("kcp has not filled APIExportEndpointSlice %s yet", slice.Name)
	}
	for _, c := range slice.Status.Conditions {
		if c.Status != corev1.ConditionTrue {
			return fmt.Errorf("kcp does not fill APIExportEndpointSlice %s, whose condition %s is %s: %s", slice.Name, c.Type, c.Status, c.Message)
		}
	}
	return nil
}
