// Command images builds Souk's container images without a container engine. "make images" runs it from the repository's root.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/spf13/pflag"
)

type options struct {
	registry, output, version, terminalBase string
	images, platforms                       []string
	// compile builds a Go package for a platform, and returns the program's path.
	compile func(ctx context.Context, p program, platform v1.Platform) (string, error)
}

func main() {
	var (
		o options
		c compiler
	)
	pflag.StringVar(&o.registry, "registry", "", "Registry and path to push to. Without it, each image is saved in --output.")
	pflag.StringVar(&o.output, "output", "dist", "Folder for the images' archives.")
	pflag.StringVar(&o.version, "version", "devel", "The images' tag, and the version that their programs report.")
	pflag.StringVar(&o.terminalBase, "terminal-base", "", "Image with bash in its PATH, on which the terminal's image is built.")
	pflag.StringSliceVar(&o.images, "images", []string{mainImage, terminalImage}, "Images to build. A service's name gives the main image with that entry point.")
	pflag.StringSliceVar(&o.platforms, "platforms", []string{"linux/amd64", "linux/arm64"}, "Platforms to build for.")
	pflag.StringSliceVar(&c.flags, "build-flags", nil, "Further flags for go build.")
	pflag.Parse()
	c.version, o.compile = o.version, c.compile

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func (o *options) run(ctx context.Context) error {
	var (
		tags      []name.Tag
		platforms []v1.Platform
	)
	for _, text := range o.platforms {
		system, arch, _ := strings.Cut(text, "/")
		if system != "linux" || arch == "" || strings.Contains(arch, "/") {
			return fmt.Errorf("IMAGE_PLATFORMS: %q is not of the form linux/ARCHITECTURE", text)
		}
		platforms = append(platforms, v1.Platform{OS: system, Architecture: arch})
	}
	known := slices.Concat([]string{mainImage, terminalImage}, services)
	for _, image := range o.images {
		if !slices.Contains(known, image) {
			return fmt.Errorf("IMAGES: %q is not one of %s", image, strings.Join(known, ", "))
		}
		tag, err := name.NewTag(strings.TrimPrefix(strings.TrimRight(o.registry, "/")+"/"+image+":"+o.version, "/"))
		if err != nil {
			return fmt.Errorf("REGISTRY and VERSION do not make an image's name: %w", err)
		}
		tags = append(tags, tag)
	}
	for i, image := range o.images {
		if err := o.publish(ctx, image, tags[i], platforms); err != nil {
			return fmt.Errorf("%s: %w", tags[i], err)
		}
	}
	return nil
}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// publish pushes one index for all platforms, or saves an archive for each.
func (o *options) publish(ctx context.Context, kind string, tag name.Tag, platforms []v1.Platform) error {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		image, err := o.build(ctx, kind, platform)
		if err != nil {
			return err
		}
		manifest, err := image.Manifest()
		if err != nil {
			return err
		}
		var size int64
		for _, layer := range manifest.Layers {
			size += layer.Size
		}
		fmt.Printf("Built %s for %s: %.1f MiB compressed\n", tag, platform, float64(size)/(1<<20))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
		if o.registry == "" {
			if err := o.save(image, tag, fmt.Sprintf("%s-%s-%s.image.tar", kind, o.version, platform.Architecture)); err != nil {
				return err
			}
		}
	}
	if o.registry == "" {
		return nil
	}
	fmt.Println("Pushing", tag)
	return remote.WriteIndex(tag, index, remoteOptions(ctx)...)
}

func (o *options) save(image v1.Image, tag name.Tag, file string) error {
	if err := os.MkdirAll(o.output, 0o750); err != nil {
		return err
	}
	fmt.Println("Writing", filepath.Join(o.output, file))
	return tarball.WriteToFile(filepath.Join(o.output, file), tag, image)
}
