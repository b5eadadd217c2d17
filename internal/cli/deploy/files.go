package deploy

import (
	"bytes"
	"fmt"
	"os"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/manifest"
)

// maxFile is what a Helm release's Secret can hold.
const maxFile = 1 << 20

// ReadFile returns the text of a file of values or of certificates.
func ReadFile(path string) ([]byte, error) {
	content, err := manifest.ReadFile(os.Stdin, path, maxFile)
	if err == nil && len(content) > maxFile {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return document.Plain(content), err
}

func parseValues(text []byte) (map[string]any, error) {
	return loader.LoadValues(bytes.NewReader(text))
}

// ReadValues takes the arguments of --values and --set, of which later ones count, as with Helm's command.
func ReadValues(files, pairs []string) (map[string]any, error) {
	all := map[string]any{}
	for _, path := range files {
		text, err := ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
		next, err := parseValues(text)
		if err != nil {
			return nil, fmt.Errorf("--values: %s: %w", path, err)
		}
		all = loader.MergeMaps(all, next)
	}
	for _, pair := range pairs {
		if err := strvals.ParseInto(pair, all); err != nil {
			return nil, fmt.Errorf("--set: write it as KEY=VALUE: %w", err)
		}
	}
	return all, nil
}
