package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"
)

// retryEvery is for what only the tenant can mend, and no event tells of.
const retryEvery = 10 * time.Second

type reconciler struct {
	mgr mcmanager.Manager
}

// Reconcile differs from an ordinary controller's in one step: the request also names a tenant's workspace, and the client is for that.
func (r *reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (result reconcile.Result, _ error) {
	workspace, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return result, err
	}
	c, bucket := workspace.GetClient(), &Bucket{}
	if err := c.Get(ctx, req.NamespacedName, bucket); err != nil || bucket.DeletionTimestamp != nil {
		return result, client.IgnoreNotFound(err)
	}

	// Two tenants can pick the same namespace and name, so whatever you make outside kcp must be named after the workspace too.
	url := fmt.Sprintf("https://%s.storage.example.com/%s/%s/%s", bucket.Spec.Region, req.ClusterName, bucket.Namespace, bucket.Name)
	before, ready := bucket.DeepCopyObject().(*Bucket), metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, ObservedGeneration: bucket.Generation}
	bucket.Status.SecretName = ""
	switch err := writeSecret(ctx, c, bucket, url); {
	case err == nil:
		bucket.Status.SecretName = bucket.Name
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Available", "The Secret has the bucket's URL and key."
	case errors.Is(err, errNotOurs):
		ready.Reason, ready.Message, result.RequeueAfter = "NameTaken", "Another Secret has the bucket's name. Delete it, or give the bucket another name.", retryEvery
	case apierrors.IsForbidden(err), apierrors.IsAlreadyExists(err):
		// A tenant can take a claim back at any time, and a Secret that the claim does not cover cannot be seen.
		ready.Reason, ready.Message, result.RequeueAfter = "SecretRefused", "The Secret cannot be written. See that the workspace grants the claim on secrets, and that no other Secret has the bucket's name.", retryEvery
	default:
		return result, err
	}
	meta.SetStatusCondition(&bucket.Status.Conditions, ready)
	if equality.Semantic.DeepEqual(before.Status, bucket.Status) {
		return result, nil
	}
	if err := c.Status().Patch(ctx, bucket, client.MergeFrom(before)); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return result, nil
}

var errNotOurs = errors.New("the Secret is not this bucket's")

// writeSecret makes the bucket its owner, so kcp deletes it with that.
func writeSecret(ctx context.Context, c client.Client, bucket *Bucket, url string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: bucket.Namespace, Name: bucket.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, secret, func() error {
		if secret.UID != "" && !metav1.IsControlledBy(secret, bucket) {
			return errNotOurs
		}
		// The export's claim covers only the Secrets that have this label.
		metav1.SetMetaDataLabel(&secret.ObjectMeta, "app.kubernetes.io/managed-by", export)
		if len(secret.Data["key"]) == 0 {
			secret.Data = map[string][]byte{"key": []byte(rand.Text())}
		}
		secret.Data["url"] = []byte(url)
		return controllerutil.SetControllerReference(bucket, secret, c.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	return err
}
