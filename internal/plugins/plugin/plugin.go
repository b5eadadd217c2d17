// Package plugin holds the rules of the plugins module, for its webhooks, its controller and its command line. It does no I/O.
package plugin

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Kinds are those of the plugins API.
var Kinds = kcpclient.Group{
	Version: plugins.GroupVersion, AddToScheme: plugins.AddToScheme,
	ClusterScoped: []string{"AdminPluginDefinition", "AdminPlugin"}, Namespaced: []string{"PluginDefinition", "Plugin", "PluginPreset", "Cluster"},
}

// Scheme has those kinds, and the core's.
var Scheme = kcpclient.Core.With(Kinds)

// maxRelease is Helm's limit on the length of a release's name.
const maxRelease = 53

// Digest stands for values that have been JSON before, in 32 characters.
func Digest(values ...any) string {
	text, _ := json.Marshal(values)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// stamped is a DNS label of at most limit characters: what fits of a text, and then a digest of identity.
func stamped(text string, limit int, identity ...any) string {
	const stamp = 10
	text = strings.ReplaceAll(text, ".", "-")
	return strings.TrimRight(text[:min(len(text), limit-stamp-1)], "-") + "-" + Digest(identity...)[:stamp]
}

// Namespace is an organization's on the runtime cluster. A later organization of the same name gets another.
func Namespace(organization string, cluster logicalcluster.Name) string {
	return stamped("org-"+organization, 63, cluster)
}

// AdminRelease names an AdminPlugin's release. All of an organization's workspaces share one namespace,
// and a later AdminPlugin of the same name must not keep another definition's release alive.
func AdminRelease(cluster logicalcluster.Name, name, definition string) string {
	return stamped(name, maxRelease, cluster, name, definition)
}

// PresetPlugin names a PluginPreset's Plugin for a Cluster.
func PresetPlugin(preset, cluster string) string {
	name := preset + "-" + cluster
	if len(name) > maxRelease || strings.Contains(name, ".") {
		return stamped(name, maxRelease, preset, cluster)
	}
	return name
}
