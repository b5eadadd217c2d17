// Command content-configuration-controller-manager fetches and checks portal content.
package main

import "github.com/souk-project/souk/cmd/content-configuration-controller-manager/app"

func main() { app.Main() }
