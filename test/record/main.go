// Command record prints a framework.Record of a running `souk up`, whose folder is its argument. hack/record-release.sh runs it.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/test/framework"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the folder of a running `souk up`")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	var record framework.Record
	state, err := os.ReadFile(filepath.Join(dir, "stack.json")) //nolint:gosec // The user names the folder.
	if err != nil {
		return err
	}
	if err := json.Unmarshal(state, &record.State); err != nil {
		return err
	}
	delete(record.State, "tokens")

	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
	if err != nil {
		return err
	}
	config.QPS = -1
	root, err := install.Root(config)
	if err != nil {
		return err
	}
	if record.Objects, err = framework.ReadAll(context.Background(), root); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(record)
}
