package doctor

import "testing"

func TestWhichWebhookIsBesideTheModuleControllers(t *testing.T) {
	for _, c := range []struct {
		host, other string
		want        bool
	}{
		{"terminal.system.svc", "modules.system.svc", true},
		{"terminal.system.svc.cluster.local", "modules.system.svc.cluster.local", true},
		{"terminal.other.svc", "modules.system.svc", false},
		{"terminal.system.svc", "", false},
		{"terminal.example.com", "modules.example.com", false},
		{"127.0.0.1", "127.0.0.1", false},
	} {
		if got := isBeside(c.host, c.other); got != c.want {
			t.Errorf("%s beside %s: got %t", c.host, c.other, got)
		}
	}
}
