// Command marketplace-controller-manager keeps providers' status and tenants' stored entries.
package main

import "github.com/souk-project/souk/cmd/marketplace-controller-manager/app"

func main() { app.Main() }
