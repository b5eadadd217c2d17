package install

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// unusedAnnotation marks a service account that has never had a token.
const unusedAnnotation = modules.GroupName + "/awaits-token"

// token returns a service account's token. It lasts until its Secret is deleted.
//
// A token is signed over the account's UID and the Secret's name alone. A Secret that is made again would get the same one,
// and make a leaked token valid again. So an account whose Secret is missing is replaced first.
func (w *Workspace) token(ctx context.Context, name string) (token string, err error) {
	err = await.Until(ctx, "the token of "+name, func(ctx context.Context) error {
		token, err = w.tryToken(ctx, name)
		if apierrors.IsForbidden(err) {
			return await.GiveUp(err)
		} else if err == nil && token == "" {
			return errors.New("kcp has not filled in its Secret")
		}
		return err
	})
	return token, err
}

// tryToken may run in the installer and the controller at once. It reads the account first, so that it replaces none whose Secret the other has just made.
func (w *Workspace) tryToken(ctx context.Context, name string) (string, error) {
	account, secret := &corev1.ServiceAccount{}, &corev1.Secret{}
	key := client.ObjectKey{Namespace: kcpclient.SystemNamespace, Name: name + "-token"}
	if err := w.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: name}, account); err != nil {
		return "", err
	}
	if err := w.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
		return "", err
	} else if err != nil {
		if account, err = w.unusedAccount(ctx, account); err != nil {
			return "", fmt.Errorf("replace the service account: %w", err)
		}
		secret.Type, secret.ObjectMeta = corev1.SecretTypeServiceAccountToken, metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{corev1.ServiceAccountNameKey: name, corev1.ServiceAccountUIDKey: string(account.UID)},
		}
		if err := w.Create(ctx, secret, fieldOwner); err != nil {
			return "", err
		}
	}
	if account.Annotations[unusedAnnotation] != "" {
		before := account.DeepCopy()
		delete(account.Annotations, unusedAnnotation)
		if err := w.Patch(ctx, account, client.MergeFrom(before)); err != nil {
			return "", err
		}
	}
	return string(secret.Data[corev1.ServiceAccountTokenKey]), nil
}

// unusedAccount keeps the account's name, and so its rights.
func (w *Workspace) unusedAccount(ctx context.Context, old *corev1.ServiceAccount) (*corev1.ServiceAccount, error) {
	if old.Annotations[unusedAnnotation] != "" {
		return old, nil
	}
	if err := w.Delete(ctx, old, client.Preconditions{UID: &old.UID}); err != nil {
		return nil, err
	}
	next := old.DeepCopy()
	next.ObjectMeta = metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, Annotations: labels.Merge(old.Annotations, labels.Set{unusedAnnotation: "true"})}
	// Neither a timeout nor Ctrl-C may leave the account missing.
	return next, w.Create(context.WithoutCancel(ctx), next, fieldOwner)
}
