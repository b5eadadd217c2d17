package migrate

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	// migratingLabel holds the resource that is being moved.
	migratingLabel        = "marketplace.platform-mesh.io/migrating"
	migratingClusterLabel = migratingLabel + "-cluster"
	objectKey             = "object.json.gz"

	// rescued stands for the resource of objects that only a person can put back.
	rescued = "rescued"
)

// secretStore keeps objects between their two bindings, as Secrets in the core workspace.
// So a run on another machine finds them, and no tenant can reach them.
type secretStore struct {
	client.Client
}

func secretFor(resource string, cluster logicalcluster.Name, obj *unstructured.Unstructured) *corev1.Secret {
	sum := sha256.Sum256([]byte(resource + "/" + cluster.String() + "/" + obj.GetKind() + "/" + cache.MetaObjectToName(obj).String()))
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: fmt.Sprintf("migrating-%x", sum[:16])}}
}

func describeRescued(obj *unstructured.Unstructured) string {
	return fmt.Sprintf("%s %s was written while the old binding was deleted, and cannot be moved; the Secret %s in the core workspace has it, under %s",
		obj.GetKind(), cache.MetaObjectToName(obj), client.ObjectKeyFromObject(secretFor(rescued, logicalcluster.From(obj), obj)), objectKey)
}

// put returns once it has read each object back.
func (s secretStore) put(ctx context.Context, resource string, cluster logicalcluster.Name, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		secret := secretFor(resource, cluster, obj)
		_, err := controllerutil.CreateOrUpdate(ctx, s, secret, func() error {
			packed, err := pack(obj)
			secret.Labels, secret.Data = map[string]string{migratingLabel: resource, migratingClusterLabel: cluster.String()}, map[string][]byte{objectKey: packed}
			return err
		})
		var stored corev1.Secret
		if err = cmp.Or(err, s.Get(ctx, client.ObjectKeyFromObject(secret), &stored)); err == nil {
			if back, unpackErr := unpack(&stored); unpackErr != nil || !equality.Semantic.DeepEqual(back, obj) {
				err = errors.New("it reads back as something else")
			}
		}
		if err != nil {
			return fmt.Errorf("keep a copy of %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

func (s secretStore) list(ctx context.Context, resource string) (map[logicalcluster.Name][]*unstructured.Unstructured, error) {
	var secrets corev1.SecretList
	if err := s.List(ctx, &secrets, client.InNamespace(kcpclient.SystemNamespace), client.MatchingLabels{migratingLabel: resource}); err != nil {
		return nil, fmt.Errorf("look for the objects of an interrupted run: %w", err)
	}
	saved := map[logicalcluster.Name][]*unstructured.Unstructured{}
	for _, secret := range secrets.Items {
		obj, err := unpack(&secret)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s in the core workspace is damaged; restore its object from the backup, and delete it: %w", client.ObjectKeyFromObject(&secret), err)
		}
		saved[logicalcluster.From(obj)] = append(saved[logicalcluster.From(obj)], obj)
	}
	return saved, nil
}

// clear removes the binding last, as that marks the workspace as unfinished.
func (s secretStore) clear(ctx context.Context, resource string, cluster logicalcluster.Name, objects []*unstructured.Unstructured) error {
	// APIBinding sorts before both other kinds.
	byKind := slices.SortedFunc(slices.Values(objects), func(a, b *unstructured.Unstructured) int { return cmp.Compare(b.GetKind(), a.GetKind()) })
	for _, obj := range byKind {
		if err := s.Delete(ctx, secretFor(resource, cluster, obj)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove the copy of %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

func pack(obj *unstructured.Unstructured) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(unstructured.UnstructuredJSONScheme.Encode(obj, w), w.Close())
	return packed.Bytes(), err
}

func unpack(secret *corev1.Secret) (*unstructured.Unstructured, error) {
	r, err := gzip.NewReader(bytes.NewReader(secret.Data[objectKey]))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(r)
	obj := &unstructured.Unstructured{}
	return obj, cmp.Or(err, obj.UnmarshalJSON(text))
}
