package route

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Copies says in which workspaces the controller stores entries.
type Copies string

// The values of Copies.
const (
	Everywhere Copies = "everywhere"
	// WhereNeeded is in the workspaces that the virtual workspace cannot serve.
	WhereNeeded Copies = "where-needed"
	Nowhere     Copies = "nowhere"
	// TooMany is nowhere too, because those workspaces would need more than MaxCopies.
	TooMany Copies = "too-many"
)

// MaxCopies is how many stored entries a platform should have at most. That many take kcp over a gibibyte.
const MaxCopies = 10_000

// Kept reports whether each workspace that the virtual workspace cannot serve has copies.
func (c Copies) Kept() bool { return c == Everywhere || c == WhereNeeded }

// Record is the way of serving entries that is in force. The controller keeps it in the core workspace. Until then, Copies is empty.
type Record struct {
	Routed bool
	Copies Copies
}

// ConfigMap returns the record as it is stored.
func (r Record) ConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: "souk-entries"},
		Data:       map[string]string{"routed": strconv.FormatBool(r.Routed), "copies": string(r.Copies)},
	}
}

// RecordOf reads what ConfigMap wrote.
func RecordOf(stored *corev1.ConfigMap) Record {
	return Record{Routed: stored.Data["routed"] == "true", Copies: Copies(stored.Data["copies"])}
}

// ReadRecord takes a config for the core workspace.
func ReadRecord(ctx context.Context, core *rest.Config) (Record, error) {
	stored := Record{}.ConfigMap()
	if err := kcpclient.Get(ctx, core, stored); err != nil {
		return Record{}, fmt.Errorf("read ConfigMap %s, which `souk install` makes: %w", stored.Name, err)
	}
	return RecordOf(stored), nil
}
