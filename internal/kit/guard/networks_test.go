package guard_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/souk-project/souk/internal/kit/guard"
)

func TestOnlyPublicAndListedAddressesArePermitted(t *testing.T) {
	var listed guard.Networks
	if err := listed.Set("10.96.0.0/12, ::1"); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		addresses             string
		byDefault, withListed bool
	}{
		{"203.0.113.7 2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7 172.32.0.1", true, true},
		{"10.96.0.1 ::ffff:10.111.255.255 ::1", false, true},
		{"127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 :: ::ffff:127.0.0.1 ::127.0.0.1", false, false},
		{"10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd00::1 fec0::1", false, false},
		{"169.254.0.1 fe80::1 fe80::1%eth0 fd00::1%eth0 224.0.0.1 255.255.255.255 ff02::1", false, false},
		{"64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1", false, false},
	} {
		for text := range strings.FieldsSeq(tc.addresses) {
			addr := netip.MustParseAddr(text)
			if a, b := (guard.Networks{}).Permit(addr), listed.Permit(addr); a != tc.byDefault || b != tc.withListed {
				t.Errorf("%s: permitted by default = %v, and with the list = %v", text, a, b)
			}
		}
	}
	if err := listed.Set("intranet"); err == nil || !strings.Contains(err.Error(), `"intranet"`) {
		t.Errorf("got %v", err)
	}
}
