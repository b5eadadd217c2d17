package paths

import (
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// DefaultPlatform is the operator's workspace, unless they choose another.
const DefaultPlatform = "root:platform-mesh-system"

// CoreWorkspace is the child of the platform workspace that holds the core.
const CoreWorkspace = "core"

// The roots of a platform that names no others.
var (
	OrgsRoot      = logicalcluster.NewPath("root:orgs")
	ProvidersRoot = logicalcluster.NewPath("root:providers")
)

// IsWithin reports whether a path is another, or below it.
func IsWithin(path, top string) bool { return strings.HasPrefix(path+":", top+":") }

// RootsConfigMap returns the ConfigMap in which the installer records roots.
// Its keys are logical clusters' names, and its values their paths.
func RootsConfigMap(roots map[logicalcluster.Name]logicalcluster.Path) *corev1.ConfigMap {
	data := map[string]string{}
	for cluster, path := range roots {
		data[cluster.String()] = path.String()
	}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: "souk-roots"}, Data: data}
}

// RootsOf reads what RootsConfigMap wrote.
func RootsOf(configMap *corev1.ConfigMap) map[logicalcluster.Name]logicalcluster.Path {
	roots := map[logicalcluster.Name]logicalcluster.Path{}
	for cluster, path := range configMap.Data {
		roots[logicalcluster.Name(cluster)] = logicalcluster.NewPath(path)
	}
	return roots
}
