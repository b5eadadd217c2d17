package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"
)

// What a read asks for.
const (
	whole        = "application/json"
	metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + whole
	metadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + whole
)

var errMissing = errors.New("it does not exist")

// reader reads from a cluster that is not trusted. Unlike client-go, it needs no discovery, and bounds each answer.
type reader struct {
	client *http.Client
	base   *url.URL
	limit  int64
	// thorough has it look for reasons that a tenant must not be shown.
	thorough bool
}

func newReader(config *rest.Config, limit int64) (r reader, err error) {
	if r.base, _, err = rest.DefaultServerUrlFor(config); err == nil {
		r.client, err = rest.HTTPClientFor(config)
	}
	r.limit = limit
	return r, err
}

func (r reader) get(ctx context.Context, apiPath string, query url.Values, accept string, into any) error {
	address := *r.base
	address.Path, address.RawQuery = path.Join("/", address.Path, apiPath), query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", accept)
	resp, err := r.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch text, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, r.limit)); {
	case resp.StatusCode == http.StatusNotFound:
		return errMissing
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("the cluster answers %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	case err != nil:
		return err
	default:
		return utiljson.Unmarshal(text, into)
	}
}

func pathOf(info *resource.Info) string {
	r, prefix := info.Mapping.Resource, "/apis"
	if r.Group == "" {
		prefix = "/api"
	}
	prefix = path.Join(prefix, r.Group, r.Version)
	if info.Namespaced() {
		prefix = path.Join(prefix, "namespaces", info.Namespace)
	}
	return path.Join(prefix, r.Resource, info.Name)
}
