package version

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionComesFromTheBuildInfo(t *testing.T) {
	commit, dirty := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef"}, debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for want, info := range map[string]*debug.BuildInfo{
		"v1.2.3":        {Main: debug.Module{Version: "v1.2.3"}},
		"v1.2.3-dirty":  {Main: debug.Module{Version: "v1.2.3+dirty"}, Settings: []debug.BuildSetting{commit, dirty}},
		"0123456":       {Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{commit}},
		"0123456-dirty": {Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{commit, dirty}},
		"devel":         {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := of(info); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
