// Command module-controller-manager switches and configures modules.
package main

import "github.com/souk-project/souk/cmd/module-controller-manager/app"

func main() { app.Main() }
