package token

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespace, in the platform workspace, holds the signing key and the revocations.
const Namespace = "souk-lookup"

const keySize = 32

// SigningKey returns the platform's, which the first replica makes.
func SigningKey(ctx context.Context, c client.Client) ([]byte, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "signing-key"}}
	key := client.ObjectKeyFromObject(secret)
	err := c.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		secret.Data = map[string][]byte{"key": make([]byte, keySize)}
		_, _ = rand.Read(secret.Data["key"])
		if err = c.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
			err = c.Get(ctx, key, secret)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", key, err)
	} else if len(secret.Data["key"]) < keySize {
		return nil, fmt.Errorf("the Secret %s must have a key of %d bytes; delete it to get a new one", key, keySize)
	}
	return secret.Data["key"], nil
}
