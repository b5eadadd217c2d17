package contentconfig

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// authorization returns the header for a fetch, if it needs one. It reads the
// Secret anew each time. Its errors are fit for a status.
func authorization(ctx context.Context, members *fleet.Fleet, cluster logicalcluster.Name, auth *ui.Authentication) (string, error) {
	if auth == nil || auth.Type == "" || strings.EqualFold(auth.Type, "none") {
		return "", nil
	}
	if members == nil || members.Membership(cluster) == nil {
		// On an unsplit platform the field never had an effect, so it often names a Secret that does not exist.
		return "", nil
	}
	key := client.ObjectKey{Namespace: cmp.Or(auth.SecretRef.Namespace, corev1.NamespaceDefault), Name: auth.SecretRef.Name}
	if len(validation.IsDNS1123Subdomain(key.Name))+len(validation.IsDNS1123Label(key.Namespace)) > 0 {
		return "", errors.New("secretRef needs the name of a Secret in this workspace, and its namespace unless that is default")
	}

	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var secret corev1.Secret
	member, err := members.Get(ctx, multicluster.ClusterName(cluster))
	if err == nil {
		err = member.GetAPIReader().Get(ctx, key, &secret)
	}
	switch {
	case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		if !errors.Is(err, context.Canceled) {
			log.FromContext(ctx).Error(err, "Cannot read a Secret", "cluster", cluster)
		}
		return "", errors.New("kcp could not be asked for the Secret")
	case secret.Labels[ui.CredentialsLabel] != "true":
		// One answer for all causes, so that an author cannot find out which Secrets exist.
		return "", fmt.Errorf("there is no Secret %s with the label %s=true, or the binding to %s does not accept the claim on secrets", key, ui.CredentialsLabel, ui.ExportName)
	}
	header, err := headerFrom(auth.Type, secret.Data)
	if err != nil {
		return "", fmt.Errorf("the Secret %s %w", key, err)
	}
	return header, nil
}

func headerFrom(kind string, data map[string][]byte) (string, error) {
	// A Secret made from a file usually ends in a newline.
	value := func(key string) string { return strings.TrimRight(string(data[key]), "\r\n") }
	if strings.EqualFold(kind, "basic") {
		if _, hasPassword := data[corev1.BasicAuthPasswordKey]; !hasPassword || value(corev1.BasicAuthUsernameKey) == "" {
			return "", errors.New("needs the keys username and password")
		}
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(value(corev1.BasicAuthUsernameKey)+":"+value(corev1.BasicAuthPasswordKey))), nil
	}
	token := strings.TrimSpace(value("token"))
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return "", errors.New("needs the key token, with one line of text")
	}
	return "Bearer " + token, nil
}
