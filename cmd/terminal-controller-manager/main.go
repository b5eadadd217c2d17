// Command terminal-controller-manager runs a shell for each Terminal.
package main

import "github.com/souk-project/souk/cmd/terminal-controller-manager/app"

func main() { app.Main() }
