package helm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	// maxCheckAnswer bounds each answer that Holds reads. A larger one counts as a change.
	maxCheckAnswer = 256 << 10
	// maxSnapshot bounds the text in a snapshot, which the cluster has a say in.
	maxSnapshot = 256 << 10
)

// Snapshot is a release as Repair has left it. While it holds, another Repair would find nothing new.
type Snapshot struct {
	Release types.NamespacedName
	// Revisions is a digest of the versions of Helm's records.
	Revisions string
	Objects   []ObjectVersion
	// Until, if set, is when something is due even without a change.
	Until time.Time
}

// ObjectVersion is one object of a Snapshot. One that is meant to be missing has only its path.
type ObjectVersion struct {
	Path, Version, Digest string
	// Unhealthy has its pods count too.
	Unhealthy bool
}

func digestOf(values ...any) string {
	// They have all been JSON before.
	text, _ := json.Marshal(values)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// stableContent is an object without what changes by itself.
func stableContent(obj *unstructured.Unstructured) map[string]any {
	content := maps.Clone(obj.Object)
	delete(content, "status")
	metadata, _ := content["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, field)
	}
	content["metadata"] = metadata
	return content
}

func versionOf(path string, live *unstructured.Unstructured, a healthProblem) ObjectVersion {
	if live == nil {
		return ObjectVersion{Path: path}
	}
	return ObjectVersion{path, live.GetResourceVersion(), digestOf(stableContent(live), a.text), a.text != ""}
}

func (s *Snapshot) isTooLarge() bool {
	size := 0
	for _, seen := range s.Objects {
		size += len(seen.Path) + len(seen.Version) + len(seen.Digest)
	}
	return size > maxSnapshot
}

type versioned struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

func (r reader) revisions(ctx context.Context, release types.NamespacedName) (string, error) {
	var list struct {
		Items []versioned `json:"items"`
	}
	err := r.get(ctx, "/api/v1/namespaces/"+release.Namespace+"/secrets", url.Values{"labelSelector": {"owner=helm,name=" + release.Name}}, metadataList, &list)
	return digestOf(list.Items), err
}

// Holds reports whether the release and its health are still so. It runs no code of Helm's, and reads little, so it needs no sandbox.
// Any error counts as a change.
func (s *Snapshot) Holds(ctx context.Context, config *rest.Config) bool {
	r, err := newReader(config, maxCheckAnswer)
	if err != nil || (!s.Until.IsZero() && time.Now().After(s.Until)) {
		return false
	}
	defer utilnet.CloseIdleConnectionsFor(r.client.Transport)
	revisions, err := r.revisions(ctx, s.Release)
	if err != nil || revisions != s.Revisions {
		return false
	}
	for _, seen := range s.Objects {
		if !r.isAsSeen(ctx, seen) {
			return false
		}
	}
	return true
}

func (r reader) isAsSeen(ctx context.Context, seen ObjectVersion) bool {
	if !seen.Unhealthy {
		var now versioned
		err := r.get(ctx, seen.Path, nil, metadataOnly, &now)
		if err != nil {
			return errors.Is(err, errMissing) && seen.Version == ""
		} else if now.Metadata.ResourceVersion == seen.Version {
			return true
		}
	}
	live := &unstructured.Unstructured{}
	return r.get(ctx, seen.Path, nil, whole, live) == nil && versionOf(seen.Path, live, r.examine(ctx, live)).Digest == seen.Digest
}
