// Command content-configuration-virtual-workspace serves each workspace's navigation.
package main

import "github.com/souk-project/souk/cmd/content-configuration-virtual-workspace/app"

func main() { app.Main() }
