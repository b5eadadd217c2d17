package sandbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/souk-project/souk/internal/kit/helm"
)

const (
	// Limits on a chart, as an archive and unpacked.
	maxArchive, maxUnpacked = 4 << 20, 32 << 20
	maxVersion              = 128
	maxReference            = 512
	// callTimeout bounds each call to a cluster, as Helm takes no context.
	callTimeout = 30 * time.Second
)

// Serve is the process: it reads one job, does it, and writes the outcome.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	w := &worker{lines: json.NewEncoder(out)}
	// This decoder keeps whole numbers whole, which a template would otherwise print as 1e+06.
	if err := utiljson.Unmarshal(text, &w.in); err != nil {
		return err
	}
	config, err := w.in.Config()
	if err != nil {
		return err
	}
	archive.MaxDecompressedChartSize = maxUnpacked
	w.cluster = helm.Cluster{Config: config, Fetch: w.fetch}

	// Helm changes the values that it is given.
	known := texts(w.in.Release.Values)
	err = w.run(ctx)
	if health := &w.out.Deployed.Health; err != nil || health.Trouble != "" {
		secrets := append([]string{config.BearerToken, config.Password, w.in.Credentials.Password}, w.in.Secrets...)
		// Nothing says any more which of an earlier revision's values were secret.
		for _, values := range w.cluster.StoredValues(ctx, w.in.Release.NamespacedName) {
			secrets = append(secrets, formerTexts(values, known)...)
		}
		health.Trouble = Redact(health.Trouble, secrets)
		if err != nil {
			w.out.Error = Redact(err.Error(), secrets)
		}
	}
	return w.lines.Encode(w.out)
}

type worker struct {
	in      request
	out     response
	lines   *json.Encoder
	cluster helm.Cluster
}

func (w *worker) enter(s stage) { _ = w.lines.Encode(response{Stage: &s}) }

func (w *worker) run(ctx context.Context) (err error) {
	if w.in.Action == Uninstall {
		return w.uninstall(ctx)
	}
	var failure error
	if w.in.Action == Ensure {
		failure = w.cluster.Ensure(ctx, w.in.Release)
	}
	w.enter(checking)
	w.out.Deployed, err = w.cluster.Repair(ctx, w.in.Release)
	// It is read from the cluster, which may be a tenant's.
	if len(w.out.Deployed.ChartVersion) > maxVersion {
		w.out.Deployed.ChartVersion = ""
	}
	w.out.Deployed.Kept = slices.DeleteFunc(w.out.Deployed.Kept, func(o helm.Object) bool { return len(o.String())+len(o.APIVersion) > maxReference })
	w.out.Deployed.Faulty = w.out.Deployed.Faulty && failure == nil
	return cmp.Or(failure, err)
}

func (w *worker) uninstall(ctx context.Context) error {
	releases, err := w.cluster.Find(ctx, w.in.Release.Namespace, w.in.Release.Labels)
	if err != nil {
		return fmt.Errorf("find the Helm release %s: %w", w.in.Release.NamespacedName, err)
	}
	if !slices.Contains(releases, w.in.Release.NamespacedName) {
		return nil
	}
	return w.cluster.Uninstall(ctx, w.in.Release.NamespacedName)
}

// fetch also makes a tenant's namespace, as it is called only when there is something to install.
func (w *worker) fetch(ctx context.Context, source helm.Source) (*chart.Chart, error) {
	packed := w.in.Archive
	if packed == nil {
		var err error
		if packed, err = w.download(ctx, source); err != nil {
			return nil, err
		}
		if len(packed) > maxArchive {
			return nil, fmt.Errorf("the chart %s is larger than the limit of %d MiB", source, maxArchive>>20)
		}
		w.out.Archive = packed
	}
	loaded, err := source.Load(packed)
	if err != nil || w.in.Tenant == "" {
		return loaded, err
	}
	if err := containSchemas(loaded); err != nil {
		return nil, fmt.Errorf("the chart %s: %w", source, err)
	}
	return loaded, w.ensureNamespace(ctx)
}

func (w *worker) download(ctx context.Context, source helm.Source) ([]byte, error) {
	w.enter(fetching)
	defer w.enter(rendering)
	if w.in.Tenant == "" {
		return helm.Fetcher{Transport: http.DefaultTransport}.Download(ctx, source)
	}
	transport := w.in.Networks.Transport(callTimeout)
	if w.in.CA != nil {
		// The chart itself may be on a public host.
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM(w.in.CA)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return helm.Fetcher{Transport: transport, Anonymous: true, Credentials: w.in.Credentials}.Download(ctx, source)
}

func (w *worker) ensureNamespace(ctx context.Context) error {
	core, err := corev1client.NewForConfig(w.cluster.Config)
	if err != nil {
		return err
	}
	name := w.in.Release.Namespace
	_, err = core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	// Credentials that are confined to the namespace will do.
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsForbidden(err) {
		return fmt.Errorf("make the namespace %s: %w", name, err)
	}
	return nil
}
