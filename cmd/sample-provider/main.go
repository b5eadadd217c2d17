// Command sample-provider is the controller of the API in config/samples/storage. It imports nothing of Souk, so you can copy this folder as a start for your own.
//
// It runs with the kubeconfig that "souk provider kubeconfig" writes, and finds its tenants through the export's endpoint slice.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"

	"github.com/kcp-dev/multicluster-provider/apiexport"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	mcbuilder "sigs.k8s.io/multicluster-runtime/pkg/builder"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
)

// export names the APIExport, its endpoint slice, and the Lease that the kubeconfig may hold.
const export = "storage.example.com"

func main() {
	// controller-runtime adds --kubeconfig.
	options := manager.Options{LeaderElectionNamespace: "souk-system", LeaderElectionID: export, LeaderElectionReleaseOnCancel: true}
	flag.BoolVar(&options.LeaderElection, "leader-elect", true, "Let only one replica work at a time.")
	flag.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz.")
	flag.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", "0", "Address of /metrics, or 0 for none.")
	flag.Parse()
	log.SetLogger(klog.Background())
	if err := run(signals.SetupSignalHandler(), options); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, options manager.Options) error {
	kcp, err := config.GetConfig()
	options.Scheme = runtime.NewScheme()
	addBucketTo(options.Scheme)
	if err := errors.Join(err, corev1.AddToScheme(options.Scheme), apisv1alpha1.AddToScheme(options.Scheme)); err != nil {
		return err
	}
	kcp.Wrap(func(next http.RoundTripper) http.RoundTripper { return patient{next} })
	// The provider logs each whole APIBinding at its first level.
	provider, err := apiexport.New(kcp, export, apiexport.Options{Scheme: options.Scheme, Log: new(log.Log.V(1))})
	if err != nil {
		return err
	}
	mgr, err := mcmanager.New(kcp, provider, options)
	if err != nil {
		return err
	}
	err = errors.Join(
		mcbuilder.ControllerManagedBy(mgr).For(&Bucket{}).Owns(&corev1.Secret{}).Complete(&reconciler{mgr}),
		mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
