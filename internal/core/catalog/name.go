package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	shortHash = 10
	// longHash ends a name that was cut. The part that was cut is the
	// provider's to choose, so a short hash could be made to match another's.
	longHash = 32
)

// EntryName returns <export>-<provider>-<hash>. Users keep these names in
// links and scripts, so the formula must never change.
func EntryName(cluster logicalcluster.Name, export, provider string) string {
	return UniqueName(export+"-"+provider, cluster, export)
}

// UniqueName returns a valid name that starts with readable, and ends in a hash
// of one object's cluster and name.
func UniqueName(readable string, cluster logicalcluster.Name, name string) string {
	hash := hashOf(cluster.String() + "/" + name)
	if len(readable)+1+shortHash <= validation.DNS1123SubdomainMaxLength {
		return readable + "-" + hash[:shortHash]
	}
	return cutName(readable, hash[:longHash], validation.DNS1123SubdomainMaxLength)
}

// providerLabel fits a ProviderMetadata's name into a label value.
func providerLabel(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return cutName(name, hashOf(name)[:shortHash], validation.LabelValueMaxLength)
}

// entryUID is the same on every replica, and changes when the export is made anew.
func entryUID(name string, export types.UID) types.UID {
	return types.UID(uuid.NewSHA1(uuid.NameSpaceURL, []byte(name+"/"+string(export))).String())
}

func cutName(name, hash string, limit int) string {
	return strings.TrimRight(name[:limit-len(hash)-1], ".-") + "-" + hash
}

func hashOf(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}
