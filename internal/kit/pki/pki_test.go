package pki

import (
	"testing"
	"time"
)

func TestACertificateIsCurrentUntilItsLastMonth(t *testing.T) {
	start, hosts := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), []string{"a.b", "a.b.svc"}
	newCA := func() *Authority {
		pair, _ := NewAuthority("test", start)
		ca, err := ParseAuthority(pair)
		if err != nil {
			t.Fatal(err)
		}
		return ca
	}
	ca, other := newCA(), newCA()
	pair, err := ca.Issue(hosts, start)
	if err != nil {
		t.Fatal(err)
	}
	late, _ := ca.Issue(hosts, start.AddDate(29, 0, 0))
	for name, c := range map[string]struct{ got, want bool }{
		"new":                    {ca.IsCurrent(pair, hosts, start), true},
		"on a clock behind":      {ca.IsCurrent(pair, hosts, start.Add(-time.Minute)), true},
		"after 59 days":          {ca.IsCurrent(pair, hosts, start.Add(59*day)), true},
		"after 61 days":          {ca.IsCurrent(pair, hosts, start.Add(61*day)), false},
		"issued 29 years later":  {ca.IsCurrent(late, hosts, start.AddDate(29, 0, 1)), true},
		"for another host":       {ca.IsCurrent(pair, append(hosts, "c.b"), start), false},
		"of another CA":          {other.IsCurrent(pair, hosts, start), false},
		"with another one's key": {ca.IsCurrent(Pair{pair.Cert, late.Key}, hosts, start), false},
		"empty":                  {ca.IsCurrent(Pair{}, hosts, start), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %t", name, c.got)
		}
	}
	if _, err := ParseAuthority(pair); err == nil {
		t.Error("a serving certificate passes as a CA")
	}
}
