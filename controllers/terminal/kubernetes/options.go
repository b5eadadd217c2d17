package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Options configure the runtime.
type Options struct {
	Kubeconfig, Namespace, Image  string
	GatewayName, GatewayNamespace string
	Hostnames, PullSecrets        []string
	HostAliasIP                   net.IP
	HostAliasNames                []string

	KCPEgress, DNSEgress []string
	KCPEgressPort        uint16
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Kubeconfig, "runtime-kubeconfig", "", "Kubeconfig of the cluster in which terminals run. Defaults to the one that this pod is in.")
	flags.StringVar(&o.Namespace, "terminal-namespace", "terminal-sessions", "Namespace for the terminals' pods, which no other installation may use.")
	flags.StringVar(&o.Image, "terminal-image", "", "Image with terminal-agent, bash and kubectl. Required for the kubernetes runtime.")
	flags.StringSliceVar(&o.PullSecrets, "terminal-image-pull-secrets", nil, "Secrets in the terminals' namespace with which to pull their image.")
	flags.StringVar(&o.GatewayName, "gateway-name", "k8sapi-gateway", "Gateway to which each terminal's HTTPRoute attaches.")
	flags.StringVar(&o.GatewayNamespace, "gateway-namespace", "platform-mesh-system", "Namespace of the terminals' Gateway.")
	flags.StringSliceVar(&o.Hostnames, "gateway-hostnames", nil, "Host names of the routes. Defaults to all of the Gateway's.")
	flags.IPVar(&o.HostAliasIP, "terminal-host-alias-ip", nil, "Address that the pods' hosts file gives to --terminal-host-alias-names.")
	flags.StringSliceVar(&o.HostAliasNames, "terminal-host-alias-names", nil, "Host names for --terminal-host-alias-ip.")
	flags.StringArrayVar(&o.KCPEgress, "kcp-egress", nil,
		"Where shells' traffic to kcp ends up, as a CIDR or as NAMESPACE/LABEL=VALUE; repeat it for several. Defaults to the addresses that --kcp-url has at the start.")
	flags.Uint16Var(&o.KCPEgressPort, "kcp-egress-port", 0, "Port at which shells' traffic to kcp ends up. Defaults to that of --kcp-url.")
	flags.StringArrayVar(&o.DNSEgress, "dns-egress", []string{"kube-system/k8s-app=kube-dns"}, "Where DNS is, in the form of --kcp-egress.")
}

func (o *Options) validate() error {
	var errs []error
	if o.Image == "" {
		errs = append(errs, errors.New("--terminal-image: name the image souk-terminal, which `make images` builds"))
	}
	if (o.HostAliasIP == nil) != (len(o.HostAliasNames) == 0) {
		errs = append(errs, errors.New("--terminal-host-alias-ip and --terminal-host-alias-names: set both, or neither"))
	}
	if len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("--terminal-namespace: %q is not a namespace's name", o.Namespace))
	}
	return errors.Join(errs...)
}

// egress returns what every shell may reach.
func (o *Options) egress(ctx context.Context, kcpURL string) ([]networkingv1.NetworkPolicyEgressRule, error) {
	u, err := url.Parse(kcpURL)
	if err != nil {
		return nil, fmt.Errorf("--kcp-url: %w", err)
	}
	urlPort, _ := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	targets := o.KCPEgress
	if len(targets) == 0 {
		if targets, err = o.addressesOf(ctx, u.Hostname()); err != nil {
			return nil, fmt.Errorf("--kcp-egress: set it, as kcp's address is not known: %w", err)
		}
	}
	kcp, kcpErr := peers("--kcp-egress", targets)
	dns, dnsErr := peers("--dns-egress", o.DNSEgress)
	rules := []networkingv1.NetworkPolicyEgressRule{
		{To: kcp, Ports: ports(cmp.Or(o.KCPEgressPort, uint16(urlPort)), corev1.ProtocolTCP)},
		{To: dns, Ports: ports(53, corev1.ProtocolUDP, corev1.ProtocolTCP)},
	}
	// A rule without peers would allow every address.
	rules = slices.DeleteFunc(rules, func(rule networkingv1.NetworkPolicyEgressRule) bool { return len(rule.To) == 0 })
	return rules, errors.Join(kcpErr, dnsErr)
}

func (o *Options) addressesOf(ctx context.Context, host string) ([]string, error) {
	if slices.Contains(o.HostAliasNames, host) {
		return []string{o.HostAliasIP.String()}, nil
	}
	// A policy sees the pods behind a Service, and never its address.
	name := host + "."
	if _, err := netip.ParseAddr(host); err != nil && !strings.Contains(name, ".svc.") {
		// A pod's search domains complete a name such as proxy.kcp.
		name, _ = net.DefaultResolver.LookupCNAME(ctx, host)
	}
	if strings.Contains(name, ".svc.") {
		return nil, fmt.Errorf("%s is a Service; name its pods", host)
	}
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	slices.Sort(addresses)
	return addresses, err
}

func peers(flag string, targets []string) ([]networkingv1.NetworkPolicyPeer, error) {
	var all []networkingv1.NetworkPolicyPeer
	for _, target := range targets {
		prefix, err := netip.ParsePrefix(target)
		if addr, addrErr := netip.ParseAddr(target); addrErr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err == nil {
			all = append(all, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: prefix.Masked().String()}})
			continue
		}
		namespace, selector, _ := strings.Cut(target, "/")
		pods, err := labels.ConvertSelectorToLabelsMap(selector)
		if err != nil || len(pods) == 0 || len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("%s: %q is neither a CIDR nor NAMESPACE/LABEL=VALUE", flag, target)
		}
		all = append(all, networkingv1.NetworkPolicyPeer{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			PodSelector:       &metav1.LabelSelector{MatchLabels: pods},
		})
	}
	return all, nil
}
