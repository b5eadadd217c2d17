package deploy

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/souk-project/souk/internal/cli/doctor"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/manifest"
)

const certManager = "cert-manager.io"

var howToServe = map[string]string{
	gatewayv1.GroupName: "install the Gateway API's standard CRDs, of v1.0 or later, and a controller for them",
	certManager:         "install cert-manager, or leave out tls.issuerRef so that Souk issues the certificates",
}

// checkObjects checks what a chart's objects refer to. It takes the names of the Secrets that Souk writes beside the chart.
func (c *check) checkObjects(ctx context.Context, objects []*unstructured.Unstructured, namespace string, written ...string) {
	failures, unserved, secrets := c.Failures, sets.New[schema.GroupKind](), sets.New(written...)
	if c.FrontProxyCA != nil {
		secrets.Insert(proxyCASecret)
	}
	var pods []corev1.PodSpec
	for _, obj := range objects {
		kind := obj.GroupVersionKind()
		certified, _, _ := unstructured.NestedString(obj.Object, "spec", "secretName")
		if secrets.Insert(certified); obj.GetLabels()[install.CertificateLabel] != "" {
			secrets.Insert(obj.GetName() + "-tls")
		}
		var deployment appsv1.Deployment
		switch _, err := c.cluster.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); {
		case unserved.Has(kind.GroupKind()):
		case err != nil:
			unserved.Insert(kind.GroupKind())
			c.Found(doctor.Failure, cmp.Or(howToServe[kind.Group], "upgrade the cluster"), "the cluster does not serve the kind %s of %s", kind.Kind, kind.GroupVersion())
		case kind.Kind == "HTTPRoute":
			c.checkRoute(ctx, obj)
		case kind.Group == certManager:
			c.checkIssuer(ctx, obj)
		case kind.Kind == "Deployment" && manifest.Into(obj, &deployment) == nil:
			pods = append(pods, deployment.Spec.Template.Spec)
		}
	}
	for _, source := range secretsOf(pods) {
		if !secrets.Has(source.SecretName) {
			secrets.Insert(source.SecretName)
			c.checkSecret(ctx, namespace, source)
		}
	}
	if c.Failures == failures {
		c.OK("the cluster has every kind and Secret that its chart needs")
	}
}

func secretsOf(pods []corev1.PodSpec) (all []corev1.SecretVolumeSource) {
	for _, pod := range pods {
		for _, secret := range pod.ImagePullSecrets {
			all = append(all, corev1.SecretVolumeSource{SecretName: secret.Name})
		}
		for _, volume := range pod.Volumes {
			if volume.Secret != nil {
				all = append(all, *volume.Secret)
			}
		}
	}
	return all
}

func (c *check) checkSecret(ctx context.Context, namespace string, source corev1.SecretVolumeSource) {
	key := types.NamespacedName{Namespace: namespace, Name: source.SecretName}
	secret, err := c.secret(ctx, key)
	if secret == nil {
		c.Found(doctor.Failure, "create it, or change the value that names it", "found no Secret %s%s", key, because(err))
	} else if i := slices.IndexFunc(source.Items, func(item corev1.KeyToPath) bool { return len(secret.Data[item.Key]) == 0 }); i >= 0 {
		c.Found(doctor.Failure, "add that key, or change the value that names the Secret", "the Secret %s has no key %s", key, source.Items[i].Key)
	}
}

// checkIssuer passes an issuer of another controller than cert-manager's, whose version is not known.
func (c *check) checkIssuer(ctx context.Context, certificate *unstructured.Unstructured) {
	ref, _, _ := unstructured.NestedStringMap(certificate.Object, "spec", "issuerRef")
	issuer := &unstructured.Unstructured{}
	issuer.SetGroupVersionKind(schema.GroupVersionKind{Group: cmp.Or(ref["group"], certManager), Version: "v1", Kind: cmp.Or(ref["kind"], "Issuer")})
	if err := c.cluster.Get(ctx, types.NamespacedName{Namespace: certificate.GetNamespace(), Name: ref["name"]}, issuer); err != nil && !meta.IsNoMatchError(err) {
		c.Found(doctor.Failure, "create it, or correct tls.issuerRef; an Issuer must be in the namespace "+certificate.GetNamespace(), "the issuer cannot be read: %v", err)
	}
}
