// Command marketplace-virtual-workspace serves each workspace's marketplace entries.
package main

import "github.com/souk-project/souk/cmd/marketplace-virtual-workspace/app"

func main() { app.Main() }
