package plugins

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
)

const readTimeout = 30 * time.Second

// noSecret is one answer for all causes, so that nobody finds out which other Secrets exist.
func noSecret(field string, ref plugins.SecretKeyReference) error {
	return problemf(plugins.ReasonSecretUnusable, "%s: there is no Secret %s with the label %s=true, or the binding to %s does not accept the claim on secrets",
		field, keyOf(ref.Namespace, ref.Name), plugins.CredentialsLabel, plugins.ExportName)
}

// secretVersion changes with a Secret's content, and tells nothing of it.
func (w workspace) secretVersion(field string, ref plugins.SecretKeyReference) (string, error) {
	secret := w.secrets[keyOf(ref.Namespace, ref.Name)]
	if secret == nil {
		return "", noSecret(field, ref)
	}
	return secret.ResourceVersion, nil
}

// readSecret asks kcp. Its errors are fit for a status.
func (r *reconciler) readSecret(ctx context.Context, cluster logicalcluster.Name, field string, ref plugins.SecretKeyReference) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var secret corev1.Secret
	c, err := r.members.Client(cluster)
	if err == nil {
		err = c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &secret)
	}
	data, hasKey := secret.Data[ref.Key]
	switch {
	case err != nil && !kcpapi.IsAbsent(err):
		log.FromContext(ctx).Error(err, "Cannot read a Secret")
		return nil, errors.New("kcp could not be asked for a Secret; this is tried again")
	case !isReadable(&secret):
		return nil, noSecret(field, ref)
	case !hasKey:
		return nil, problemf(plugins.ReasonSecretUnusable, "%s.key: the Secret %s has no key %s; it has %q", field, ref.Name, ref.Key, slices.Sorted(maps.Keys(secret.Data)))
	}
	return data, nil
}
