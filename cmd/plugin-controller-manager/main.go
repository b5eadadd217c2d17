// Command plugin-controller-manager keeps a Helm release for each AdminPlugin and Plugin.
package main

import "github.com/souk-project/souk/cmd/plugin-controller-manager/app"

func main() { app.Main() }
