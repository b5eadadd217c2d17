// Command portal serves Souk's web pages.
package main

import "github.com/souk-project/souk/cmd/portal/app"

func main() { app.Main() }
