// Command souk is Souk's command line. Under the name kubectl-souk, it is a kubectl plugin.
package main

import (
	"os"

	"github.com/souk-project/souk/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
