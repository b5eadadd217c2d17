package plugins

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/plugins/plugin"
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

// lacksSecret reports whether a status already says so of the present spec. From then on, the Secret's event is enough.
func lacksSecret(obj client.Object, s *plugins.Status) bool {
	ready := meta.FindStatusCondition(s.Conditions, plugins.ConditionReady)
	return ready != nil && ready.ObservedGeneration == obj.GetGeneration() && ready.Reason == plugins.ReasonSecretUnusable
}

// fetchIfUncached asks kcp before a Secret counts as missing, as its event can come after that of the instance that names it.
func (p *pass) fetchIfUncached(ctx context.Context, ref plugins.SecretKeyReference) {
	key, secret := keyOf(ref.Namespace, ref.Name), &corev1.Secret{}
	if p.secrets[key] != nil {
		return
	}
	if p.getSecret(ctx, p.cluster, ref, secret) == nil && isReadable(secret) {
		p.secrets[key] = secret
	}
}

// checkUnreserved keeps from Plugins the Secrets of the kinds that fewer people may write. A Plugin's chart could show its values to its author.
func (w workspace) checkUnreserved(field string, ref plugins.SecretKeyReference) error {
	key := keyOf(ref.Namespace, ref.Name)
	var users []string
	for _, c := range w.clusters {
		if keyOf(c.Namespace, secretOf(c).Name) == key {
			users = append(users, "the Cluster "+c.Name)
		}
	}
	for _, p := range w.adminPlugins {
		uses := slices.ContainsFunc(p.Spec.OptionValues, func(v plugins.OptionValue) bool {
			return v.ValueFrom != nil && keyOf(cmp.Or(v.ValueFrom.Secret.Namespace, corev1.NamespaceDefault), v.ValueFrom.Secret.Name) == key
		})
		owns := w.secrets[key] != nil && slices.ContainsFunc(w.secrets[key].OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.UID })
		if uses || owns {
			users = append(users, "the AdminPlugin "+p.Name)
		}
	}
	if len(users) > 0 {
		return problemf(plugins.ReasonSecretUnusable, "%s: the Secret %s belongs to %s; give this Plugin one of its own", field, ref.Name, listed(users))
	}
	return nil
}

func (r *reconciler) getSecret(ctx context.Context, cluster logicalcluster.Name, ref plugins.SecretKeyReference, into *corev1.Secret) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	c, err := r.live(ctx, cluster)
	if err != nil {
		return err
	}
	return c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, into)
}

// readData asks kcp. Its errors are fit for a status.
func (r *reconciler) readData(ctx context.Context, cluster logicalcluster.Name, field string, ref plugins.SecretKeyReference) (map[string][]byte, error) {
	var secret corev1.Secret
	if err := r.getSecret(ctx, cluster, ref, &secret); err != nil && !kcpclient.IsAbsent(err) {
		log.FromContext(ctx).Error(err, "Cannot read a Secret")
		return nil, errors.New("kcp could not be asked for a Secret; this is tried again")
	} else if !isReadable(&secret) {
		return nil, noSecret(field, ref)
	}
	return secret.Data, nil
}

func (r *reconciler) readSecret(ctx context.Context, cluster logicalcluster.Name, field string, ref plugins.SecretKeyReference) ([]byte, error) {
	all, err := r.readData(ctx, cluster, field, ref)
	data, hasKey := all[ref.Key]
	if err == nil && !hasKey {
		err = problemf(plugins.ReasonSecretUnusable, "%s.key: the Secret %s has no key %s; it has %q", field, ref.Name, ref.Key, slices.Sorted(maps.Keys(all)))
	}
	return data, err
}

// readValues returns the text of each of an instance's secret values.
func (r *reconciler) readValues(ctx context.Context, cluster logicalcluster.Name, values *plugin.Values) (texts []string, _ error) {
	for _, secret := range values.Secrets {
		data, err := r.readSecret(ctx, cluster, secret.Field(), secret.SecretKeyReference)
		if err != nil {
			return nil, err
		}
		text, err := secret.Text(data)
		if err != nil {
			return nil, problemf(plugins.ReasonInvalidOptions, "%v", err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

const repositoryField = "the definition's spec.helmChart.secretRef"

func (r *reconciler) readRepository(ctx context.Context, cluster logicalcluster.Name, ref plugins.SecretKeyReference) (_ helm.Credentials, ca []byte, _ error) {
	data, err := r.readData(ctx, cluster, repositoryField, ref)
	text := func(key string) string { return plugin.Trim(string(data[key])) }
	c := helm.Credentials{Username: text(corev1.BasicAuthUsernameKey), Password: text(corev1.BasicAuthPasswordKey), TokenHost: text("tokenHost")}
	if pem := text("ca.crt"); pem != "" {
		ca = []byte(pem)
	}
	switch {
	case err != nil:
	case (c.Username == "") != (c.Password == ""), c.Username == "" && ca == nil:
		err = problemf(plugins.ReasonSecretUnusable, "%s: the Secret %s needs the keys username and password, or ca.crt; it has %q", repositoryField, ref.Name, slices.Sorted(maps.Keys(data)))
	case ca != nil && !x509.NewCertPool().AppendCertsFromPEM(ca):
		err = problemf(plugins.ReasonSecretUnusable, "%s: ca.crt in the Secret %s must have a certificate in PEM", repositoryField, ref.Name)
	}
	return c, ca, err
}
