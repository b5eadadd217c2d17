package service

import (
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// PlatformRecord names the ConfigMap in which the installer describes the platform.
func PlatformRecord() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: "souk-platform"}}
}

// ReadPlatform returns the platform workspace's logical cluster, from the record in a
// workspace of the core or a module. It cannot change, as that workspace is a child of the platform's.
func ReadPlatform(ctx context.Context, config *rest.Config) (logicalcluster.Name, error) {
	record := PlatformRecord()
	if err := kcpclient.Get(ctx, config, record); err != nil {
		return "", fmt.Errorf("--kubeconfig must be the one that `souk install` wrote for this binary: %w", err)
	}
	return logicalcluster.Name(record.Data["cluster"]), nil
}
