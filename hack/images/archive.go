package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// archive collects the files of a layer. It has no times, so the same files give the same digest.
type archive struct {
	entries map[string]tar.Header
	content map[string][]byte
	links   []tar.Header
}

func newArchive() *archive {
	return &archive{entries: map[string]tar.Header{"tmp": {Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}}, content: map[string][]byte{}}
}

func (a *archive) addFile(name string, mode int64, content []byte) {
	a.entries[name], a.content[name] = tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		a.entries[dir] = tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755}
	}
}

// addLink adds a hard link. Through a symbolic one, a program that starts itself again would lose its name.
func (a *archive) addLink(name, target string) {
	a.links = append(a.links, tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target, Mode: a.entries[target].Mode})
}

// layerFor returns a layer of the media type that the image's manifest takes.
func (a *archive) layerFor(image v1.Image) (v1.Layer, error) {
	var (
		packed  bytes.Buffer
		headers []tar.Header
	)
	for _, name := range slices.Sorted(maps.Keys(a.entries)) {
		headers = append(headers, a.entries[name])
	}
	w := tar.NewWriter(&packed)
	for _, header := range append(headers, a.links...) {
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(a.content[header.Name]); err != nil {
			return nil, err
		}
	}
	manifestType, err := image.MediaType()
	if err := cmp.Or(err, w.Close()); err != nil {
		return nil, err
	}
	layerType := types.OCILayer
	if manifestType == types.DockerManifestSchema2 {
		layerType = types.DockerLayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(layerType), tarball.WithCompressionLevel(6), tarball.WithCompressedCaching)
}
