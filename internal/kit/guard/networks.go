package guard

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Networks are the ranges that may be reached although they are not public. It is a flag's value.
type Networks []netip.Prefix

// reserved are the ranges that are not public, besides those that netip knows.
var reserved = prefixes(
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
	"::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10",
)

// nat64 addresses reach the IPv4 address in their last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func prefixes(texts ...string) Networks {
	var n Networks
	for _, text := range texts {
		n = append(n, netip.MustParsePrefix(text))
	}
	return n
}

func (n Networks) contain(addr netip.Addr) bool {
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Permit reports whether an address is public, or in one of the networks.
func (n Networks) Permit(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return n.contain(addr) || (addr.IsGlobalUnicast() && !addr.IsPrivate() && !reserved.contain(addr))
}

// Set adds networks that are separated by commas. A single address counts as one.
func (n *Networks) Set(list string) error {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		} else if err != nil {
			return fmt.Errorf("%q is neither an address nor a network, such as 10.96.0.0/12", text)
		}
		*n = append(*n, prefix)
	}
	return nil
}

func (n Networks) String() string {
	texts := make([]string, len(n))
	for i, prefix := range n {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}

// Type names the value in --help.
func (Networks) Type() string { return "networks" }
