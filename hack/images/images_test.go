package main

import (
	"archive/tar"
	"context"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newOptions has a registry with a base for amd64. Each of its programs is a text that names the program and its platform.
func newOptions(t *testing.T) *options {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	host := strings.TrimPrefix(server.URL, "http://")
	base := must(random.Image(10, 1))
	config := must(base.ConfigFile())
	config.Architecture, config.Config = "amd64", v1.Config{Env: []string{"PATH=/usr/local/bin:/opt"}, Cmd: []string{"bash"}}
	if err := remote.Write(must(name.NewTag(host+"/base")), must(mutate.ConfigFile(base, config))); err != nil {
		t.Fatal(err)
	}
	return &options{
		registry: host + "/team", version: "v1.2.3", terminalBase: host + "/base", platforms: []string{"linux/amd64", "linux/arm64"}, images: []string{mainImage},
		compile: func(_ context.Context, p program, platform v1.Platform) (string, error) {
			path := filepath.Join(t.TempDir(), p.name)
			return path, os.WriteFile(path, []byte(p.name+" "+platform.Architecture), 0o600)
		},
	}
}

func (o *options) pushed(t *testing.T, image, arch string) v1.Image {
	pulled := must(remote.Image(must(name.NewTag(o.registry+"/"+image+":v1.2.3")), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
	if err := validate.Image(pulled); err != nil {
		t.Fatal(err)
	}
	return pulled
}

// topFiles resolves links as an unpacker does, in the order of the archive.
func topFiles(image v1.Image) map[string]string {
	layers, files := must(image.Layers()), map[string]string{}
	r := tar.NewReader(must(layers[len(layers)-1].Uncompressed()))
	for header, err := r.Next(); err == nil; header, err = r.Next() {
		files[header.Name] = string(must(io.ReadAll(r))) + files[header.Linkname]
	}
	return files
}

func TestTheMainImageHasEveryServiceOnEachPlatform(t *testing.T) {
	o := newOptions(t)
	o.images = []string{mainImage, "marketplace-virtual-workspace"}
	if err := o.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	multicall := string(must(os.ReadFile("../multicall/main.go")))
	for _, arch := range []string{"amd64", "arm64"} {
		for _, kind := range o.images {
			image := o.pushed(t, kind, arch)
			files, config := topFiles(image), must(image.ConfigFile())
			if config.Architecture != arch || config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{kind}) {
				t.Errorf("%s for %s has the configuration %+v", kind, arch, config)
			}
			if !x509.NewCertPool().AppendCertsFromPEM([]byte(files["etc/ssl/certs/ca-certificates.crt"])) {
				t.Errorf("%s trusts no CA", kind)
			}
			for _, app := range must(filepath.Glob("../../cmd/*/app")) {
				service := filepath.Base(filepath.Dir(app))
				if files[binDir+"/"+service] != "souk "+arch || !strings.Contains(multicall, `"`+service+`":`) {
					t.Errorf("%s for %s cannot run %s", kind, arch, service)
				}
			}
		}
	}

	before := must(o.pushed(t, mainImage, "arm64").Digest())
	o.registry, o.output = "", t.TempDir()
	if err := o.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	saved := must(tarball.ImageFromPath(filepath.Join(o.output, "souk-v1.2.3-arm64.image.tar"), new(must(name.NewTag("souk:v1.2.3")))))
	if again := must(must(o.build(t.Context(), mainImage, v1.Platform{OS: "linux", Architecture: "arm64"})).Digest()); again != before || topFiles(saved)[binDir+"/portal"] != "souk arm64" {
		t.Errorf("a second build gives %s for %s, and the archive has %v", again, before, topFiles(saved)[binDir+"/portal"])
	}
}

func TestEveryServiceHasALink(t *testing.T) {
	var apps []string
	for _, app := range must(filepath.Glob("../../cmd/*/app")) {
		apps = append(apps, filepath.Base(filepath.Dir(app)))
	}
	if !slices.Equal(services, apps) {
		t.Errorf("the image has links for %v, and cmd has %v", services, apps)
	}
}

func TestTheTerminalsImageKeepsItsBase(t *testing.T) {
	o := newOptions(t)
	o.images, o.platforms = []string{terminalImage}, []string{"linux/amd64"}
	if err := o.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	image := o.pushed(t, terminalImage, "amd64")
	config := must(image.ConfigFile()).Config
	if len(must(image.Layers())) != 2 || config.User != "1000:1000" || len(config.Cmd) > 0 || !slices.Equal(config.Env, []string{"PATH=/usr/local/bin:/opt"}) {
		t.Errorf("it has the configuration %+v", config)
	}
	for _, program := range []string{"terminal-agent", "kubectl", "jq"} {
		if topFiles(image)[binDir+"/"+program] != program+" amd64" {
			t.Errorf("it lacks %s", program)
		}
	}
}

func TestBadInputNamesItsVariable(t *testing.T) {
	for want, change := range map[string]func(*options){
		"IMAGES: ":             func(o *options) { o.images = []string{"nothing"} },
		"IMAGE_PLATFORMS: ":    func(o *options) { o.platforms = []string{"darwin/arm64"} },
		"REGISTRY and VERSION": func(o *options) { o.version = "v1+x" },
		"and not for arm64":    func(o *options) { o.images = []string{terminalImage} },
	} {
		o := newOptions(t)
		change(o)
		if err := o.run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
