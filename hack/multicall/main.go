// Command multicall is the one program in Souk's image. It runs the command whose name it was called by.
// The commands share nearly all of their libraries, so this is hardly larger than the largest of them.
package main

import (
	"os"
	"path/filepath"

	contentcontroller "github.com/souk-project/souk/cmd/content-configuration-controller-manager/app"
	contentworkspace "github.com/souk-project/souk/cmd/content-configuration-virtual-workspace/app"
	lookup "github.com/souk-project/souk/cmd/lookup-service/app"
	marketplacecontroller "github.com/souk-project/souk/cmd/marketplace-controller-manager/app"
	marketplaceworkspace "github.com/souk-project/souk/cmd/marketplace-virtual-workspace/app"
	modules "github.com/souk-project/souk/cmd/module-controller-manager/app"
	plugins "github.com/souk-project/souk/cmd/plugin-controller-manager/app"
	portal "github.com/souk-project/souk/cmd/portal/app"
	terminal "github.com/souk-project/souk/cmd/terminal-controller-manager/app"
	"github.com/souk-project/souk/internal/cli"
)

var services = map[string]func(){
	"content-configuration-controller-manager": contentcontroller.Main,
	"content-configuration-virtual-workspace":  contentworkspace.Main,
	"lookup-service":                 lookup.Main,
	"marketplace-controller-manager": marketplacecontroller.Main,
	"marketplace-virtual-workspace":  marketplaceworkspace.Main,
	"module-controller-manager":      modules.Main,
	"plugin-controller-manager":      plugins.Main,
	"portal":                         portal.Main,
	"terminal-controller-manager":    terminal.Main,
}

func main() {
	if run, found := services[filepath.Base(os.Args[0])]; found {
		run()
		return
	}
	os.Exit(cli.Main())
}
