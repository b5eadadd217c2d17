package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// Limits of one fetch. The size is of each answer, such as an archive or a repository's index.
const (
	MaxDownload  = 32 << 20
	FetchTimeout = time.Minute
)

// Source is a built-in chart, an OCI reference, the URL of an archive, or, with a name, that of a repository.
type Source struct {
	URI, Name, Version string
	PlainHTTP          bool
}

// String leaves out the query, which may be a signature.
func (s Source) String() string {
	address, _, _ := strings.Cut(s.URI, "?")
	return strings.Join(strings.Fields(address+" "+s.Name+" "+s.Version), " ")
}

// Fetcher downloads charts.
type Fetcher struct {
	Transport http.RoundTripper
	// Anonymous keeps from OCI registries the credentials in Helm's and Docker's configuration.
	Anonymous bool
	// Credentials go only to the source's own host.
	Credentials Credentials
}

// Fetch is Download and Load, and also knows the built-in charts.
func (f Fetcher) Fetch(ctx context.Context, s Source) (*chart.Chart, error) {
	if s.IsBuiltIn() {
		return s.loadBuiltIn()
	}
	archive, err := f.Download(ctx, s)
	if err != nil {
		return nil, err
	}
	return s.Load(archive)
}

// Download returns a chart's archive.
func (f Fetcher) Download(ctx context.Context, s Source) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, FetchTimeout)
	defer cancel()
	transport, err := confine(bounded{ctx, f.Transport}, f.Credentials, s)
	var archive []byte
	if err == nil {
		archive, err = f.download(ctx, &http.Client{Transport: transport}, s)
	}
	if err != nil {
		return nil, fmt.Errorf("fetch the chart %s: %w", s, explain(err))
	}
	return archive, nil
}

// explain leaves out the URL, whose query may be a signature.
func explain(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("it is larger than the limit of %d MiB", MaxDownload>>20)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// Load unpacks what Download returned.
func (s Source) Load(archive []byte) (*chart.Chart, error) {
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart's archive, as `helm package` makes it: %w", s, err)
	}
	return loaded, nil
}

func (f Fetcher) download(ctx context.Context, client *http.Client, s Source) ([]byte, error) {
	if reference, isOCI := strings.CutPrefix(s.URI, "oci://"); isOCI {
		return f.pull(client, s, reference)
	} else if s.Name == "" {
		return get(ctx, client, s.URI)
	}

	indexURL, err := repo.ResolveReferenceURL(s.URI, "index.yaml")
	if err != nil {
		return nil, err
	}
	text, err := get(ctx, client, indexURL)
	var entry indexEntry
	if err == nil {
		entry, err = findInIndex(text, s.Name, s.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("the repository's index.yaml: %w", explain(err))
	}
	address, err := repo.ResolveReferenceURL(s.URI, entry.URLs[0])
	if err != nil {
		return nil, err
	}
	archive, err := f.download(ctx, client, Source{URI: address})
	if sum := sha256.Sum256(archive); err == nil && entry.Digest != "" && strings.TrimPrefix(entry.Digest, "sha256:") != hex.EncodeToString(sum[:]) {
		err = errors.New("the archive does not match its digest in index.yaml")
	}
	return archive, err
}

func (f Fetcher) pull(client *http.Client, s Source, reference string) ([]byte, error) {
	opts := []registry.ClientOption{registry.ClientOptHTTPClient(client)}
	if s.PlainHTTP {
		opts = append(opts, registry.ClientOptPlainHTTP())
	}
	if f.Anonymous {
		host, _, _ := strings.Cut(reference, "/")
		own := auth.StaticCredential(host, auth.Credential{Username: f.Credentials.Username, Password: f.Credentials.Password})
		opts = append(opts, registry.ClientOptAuthorizer(auth.Client{Client: client, Credential: own}))
	}
	oci, err := registry.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	if s.Version != "" {
		reference += ":" + s.Version
	}
	result, err := oci.Pull(reference)
	if err != nil {
		return nil, err
	}
	return result.Chart.Data, nil
}

func get(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return io.ReadAll(resp.Body)
}

// bounded limits each answer's size and time, for which Helm's registry client has no options.
type bounded struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(req.WithContext(b.ctx))
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, MaxDownload)
	}
	return resp, err
}
