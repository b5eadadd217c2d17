package settings

import (
	"errors"
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"github.com/souk-project/souk/internal/kit/guard"
)

type knobs struct {
	Online   bool
	Limit    int
	Networks guard.Networks
}

func (k *knobs) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.BoolVar(&k.Online, "online", false, "")
	flags.IntVar(&k.Limit, "limit", 10, "")
	flags.Var(&k.Networks, "networks", "")
	return map[string]string{"a.online": "online", "limit": "limit", "networks": "networks"}
}

func (k *knobs) Validate() error {
	if k.Limit < 0 {
		return errors.New("negative")
	}
	return nil
}

func TestOrderOfDefaultsConfigMapAndFlags(t *testing.T) {
	type data = map[string]string
	for name, tc := range map[string]struct {
		args []string
		// versions of the ConfigMap, one after another.
		versions []data
		want     string
	}{
		"defaults":                    {versions: []data{nil}, want: "{false 10 }"},
		"the ConfigMap":               {versions: []data{{"a.online": "true", "limit": "0", "networks": `["10.0.0.0/8","::1"]`, "other": "x"}}, want: "{true 0 10.0.0.0/8,::1/128}"},
		"a flag, even at its default": {args: []string{"--online=false", "--networks=::1"}, versions: []data{{"a.online": "true", "limit": "3", "networks": `["10.0.0.0/8"]`}}, want: "{false 3 ::1/128}"},
		"a key that is removed":       {versions: []data{{"a.online": "true", "networks": `["::1"]`}, {"networks": "[]"}}, want: "{false 10 }"},
		"bad values beside a good":    {versions: []data{{"limit": "3"}, {"limit": "-1", "networks": "x", "a.online": "true"}}, want: "{true 3 }"},
	} {
		t.Run(name, func(t *testing.T) {
			var live Live[knobs, *knobs]
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			live.AddFlags(flags, "test")
			if err := errors.Join(flags.Parse(tc.args), live.reset()); err != nil {
				t.Fatal(err)
			}
			for _, version := range tc.versions {
				live.update(logr.Discard(), version)
				if live.update(logr.Discard(), version) {
					t.Errorf("%v counts as a change twice", version)
				}
			}
			if got := fmt.Sprint(live.Get()); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}
