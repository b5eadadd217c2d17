package navigation

import (
	"context"
	"errors"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/paths"
)

const platformKey = "cluster"

func init() {
	kcpapi.Register(ui.AddToScheme, ui.GroupVersion, "ContentConfiguration")
}

// Options are the flags on which the controller and the virtual workspace must agree.
type Options struct {
	Slice    string
	Entities Entities
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Slice, "ui-endpoint-slice", ui.ExportName, "APIExportEndpointSlice of the export that serves ContentConfigurations.")
	flags.StringVar(&o.Entities.Organization, "main-entity-name", DefaultEntities.Organization, "Value of the entity label on content for organizations.")
	flags.StringVar(&o.Entities.Account, "account-entity-name", DefaultEntities.Account, "Value of the entity label on content for all other workspaces.")
}

// Validate refuses entities that would match content without the label.
func (o *Options) Validate() error {
	if o.Entities.Organization == "" || o.Entities.Account == "" {
		return errors.New("--main-entity-name and --account-entity-name: neither may be empty")
	}
	return nil
}

// PlatformConfigMap is where the installer records the platform workspace's logical cluster.
func PlatformConfigMap(cluster logicalcluster.Name) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: paths.SystemNamespace, Name: "souk-platform"},
		Data:       map[string]string{platformKey: cluster.String()},
	}
}

// ReadPlatform reads that record from the UI workspace. It cannot change, as
// that workspace is a child of the platform's.
func ReadPlatform(ctx context.Context, config *rest.Config) (logicalcluster.Name, error) {
	c, err := kcpapi.NewClient(config)
	if err != nil {
		return "", err
	}
	record := PlatformConfigMap("")
	if err := c.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
		return "", fmt.Errorf("--kubeconfig must be the one that `souk install ui` wrote for this binary: %w", err)
	}
	return logicalcluster.Name(record.Data[platformKey]), nil
}
