// Package charts serves Helm charts to tests, in each of the three ways that Souk fetches them.
package charts

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

// Handler serves each chart as /NAME-VERSION.tgz, in /index.yaml, and as the OCI reference charts/NAME:VERSION.
// It packs them in a scratch folder.
func Handler(scratch string, all ...*chart.Chart) (http.Handler, error) {
	files, entries := map[string][]byte{}, map[string][]any{}
	digestOf := func(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
	for _, c := range all {
		path, err := chartutil.Save(c, scratch)
		if err != nil {
			return nil, err
		}
		archive, err := os.ReadFile(path) //nolint:gosec // It was just written.
		if err != nil {
			return nil, err
		}
		file, repository := c.Name()+"-"+c.Metadata.Version+".tgz", "/v2/charts/"+c.Name()
		files["/"+file] = archive
		entries[c.Name()] = append(entries[c.Name()], map[string]any{"version": c.Metadata.Version, "urls": []string{file}, "digest": digestOf(archive)})

		blob := func(mediaType string, content []byte) map[string]any {
			files[repository+"/blobs/sha256:"+digestOf(content)] = content
			return map[string]any{"mediaType": mediaType, "digest": "sha256:" + digestOf(content), "size": len(content)}
		}
		manifest := encode(map[string]any{
			"schemaVersion": 2, "config": blob(registry.ConfigMediaType, encode(c.Metadata)), "layers": []any{blob(registry.ChartLayerMediaType, archive)},
		})
		files[repository+"/manifests/"+c.Metadata.Version], files[repository+"/manifests/sha256:"+digestOf(manifest)] = manifest, manifest
	}
	files["/index.yaml"] = encode(map[string]any{"apiVersion": "v1", "entries": entries})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		w.Header().Set("Docker-Content-Digest", "sha256:"+digestOf(content))
		_, _ = w.Write(content)
	}), nil
}

func encode(value any) []byte {
	// Maps of strings and numbers always encode.
	text, _ := json.Marshal(value)
	return text
}
