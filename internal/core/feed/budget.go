package feed

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"github.com/kcp-dev/sdk/apis/core"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/service"
)

// The keys under which the installer's record of the platform holds the operator's budget for each provider's workspace.
const (
	BudgetCountKey = "maxOfferings"
	BudgetSizeKey  = "maxOfferingsSize"
)

// BudgetOf reads that record. A key that is absent, or wrong, leaves its default.
func BudgetOf(record *corev1.ConfigMap) (budget.Limit, error) {
	limit := catalog.DefaultBudget
	var errs []error
	for key, value := range map[string]pflag.Value{BudgetCountKey: &limit.Count, BudgetSizeKey: &limit.Size} {
		if text, set := record.Data[key]; set {
			if err := value.Set(text); err != nil {
				errs = append(errs, fmt.Errorf("%s in ConfigMap %s %w", key, record.Name, err))
			}
		}
	}
	return limit, errors.Join(errs...)
}

// budgets follows the record, so that all readers of a catalog go by the same budget and suspensions.
type budgets struct {
	await.FirstSync
	config  *rest.Config
	catalog *catalog.Catalog
	// kinds are told the limit. They are all added before the start.
	kinds []func(budget.Limit)
}

func (b *budgets) Start(ctx context.Context) error {
	return follow.Object(ctx, b.config, service.PlatformRecord(), func(record *corev1.ConfigMap, exists bool) {
		if !exists {
			return
		}
		limit, err := BudgetOf(record)
		if err != nil {
			log.FromContext(ctx).Error(err, "Using a default for the budget")
		}
		for _, setLimit := range b.kinds {
			setLimit(sizeOnly(limit))
		}
		b.catalog.SetBudget(limit)
		if suspensions, err := SuspensionsOf(record); err != nil {
			log.FromContext(ctx).Error(err, "Keeping the suspensions that are in force")
		} else {
			b.catalog.SetSuspensions(suspensions)
		}
		b.MarkSynced()
	})
}

// sizeOnly is the limit for each kind. The count is the catalog's to judge, as not every object is an offering.
func sizeOnly(limit budget.Limit) budget.Limit {
	return budget.Limit{Count: math.MaxInt, Size: limit.Size}
}

const maxStubLabels = 32

// withinBudget is fleet.Watch for a kind of which a provider could write more than a process can hold. A stub keeps its labels, as rules go by them, unless they are large.
func withinBudget[T client.Object](b *budgets, object T, size func(T) int, shrink func(T), handle setter[T]) fleet.Kind {
	kind := fleet.NewBudgeted(sizeOnly(catalog.DefaultBudget), size, func(obj T) {
		labels := obj.GetLabels()
		if len(labels) > maxStubLabels {
			labels = map[string]string{marketplace.ContentForLabel: labels[marketplace.ContentForLabel]}
		}
		fleet.KeepAnnotations(obj, core.LogicalClusterPathAnnotationKey, apisv1alpha2.PermissionClaimsV1Alpha1Annotation)
		obj.SetLabels(labels)
		shrink(obj)
	}, handle)
	b.kinds = append(b.kinds, kind.SetLimit)
	return kind.Watch(object)
}

// Metadata watches a kind that has the fields of ProviderMetadata, and whose spec is returned by a function.
func Metadata[T client.Object](f Facts, object T, spec func(T) *marketplace.ProviderMetadataSpec, handle func(logicalcluster.Name, string, T)) fleet.Kind {
	return withinBudget(f.budgets, object, func(obj T) int { return budget.SizeOf(obj, spec(obj)) }, func(obj T) { catalog.ShrinkMetadata(spec(obj)) }, handle)
}

func (f Facts) offerings(handle setter[*marketplace.Offering]) fleet.Kind {
	return withinBudget(f.budgets, &marketplace.Offering{},
		func(o *marketplace.Offering) int { return budget.SizeOf(o, o.Spec) },
		func(o *marketplace.Offering) { catalog.ShrinkOffering(&o.Spec) }, handle)
}

// exports keeps the spec of a stub, as a tenant that has installed it must be told its claims.
func (f Facts) exports(version kcpapi.Version) fleet.Kind {
	size := func(obj client.Object) int { return budget.SizeOf(obj, kcpapi.ExportOf(obj).Spec) }
	return withinBudget(f.budgets, version.NewExport(), size, func(client.Object) {}, func(cluster logicalcluster.Name, name string, obj client.Object) {
		var export *marketplace.APIExport
		if obj != nil {
			export = kcpapi.ExportOf(obj)
		}
		f.SetExport(cluster, name, export)
	})
}
