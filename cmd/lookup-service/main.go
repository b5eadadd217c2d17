// Command lookup-service lets outside portals look up tenants' offerings, across kcp installations.
package main

import "github.com/souk-project/souk/cmd/lookup-service/app"

func main() { app.Main() }
