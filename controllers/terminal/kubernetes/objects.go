package kubernetes

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	terminalv1alpha1 "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// The specs here spell out the server's defaults, so that what it stores equals them.

const (
	// workloadLabel marks an object as this runtime's, and holds its workload's name.
	workloadLabel = terminalv1alpha1.GroupName + "/workload"
	// unsplitLabel marks one as that of Platform Mesh's controller.
	unsplitLabel = terminalv1alpha1.GroupName + "/terminal-name"

	memoryLimit = "256Mi"

	agentPort = 8080
	userID    = 1000
	homeDir   = "/home/terminal"
	memoryDir = "/run/terminal"
	// deadlineSlack lets the agent say goodbye before the kubelet ends a pod by itself.
	deadlineSlack = time.Minute
)

func selector(name string) map[string]string { return map[string]string{workloadLabel: name} }

// label adds this runtime's labels, and keeps others'.
func label(obj client.Object, ofModule map[string]string) {
	own := labels.Merge(ofModule, labels.Set{workloadLabel: obj.GetName(), "app.kubernetes.io/name": "terminal", "app.kubernetes.io/managed-by": "terminal-controller-manager"})
	obj.SetLabels(labels.Merge(obj.GetLabels(), own))
}

func ports(port uint16, protocols ...corev1.Protocol) []networkingv1.NetworkPolicyPort {
	var all []networkingv1.NetworkPolicyPort
	for _, protocol := range protocols {
		all = append(all, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(int32(port)))})
	}
	return all
}

var publicAddresses = networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{
	{IPBlock: &networkingv1.IPBlock{CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"}}},
	{IPBlock: &networkingv1.IPBlock{CIDR: "2000::/3"}},
}}

func policySpec(w terminal.Workload, egress []networkingv1.NetworkPolicyEgressRule) networkingv1.NetworkPolicySpec {
	if w.AllowOnline {
		egress = append(slices.Clone(egress), publicAddresses)
	}
	spec := networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: selector(w.Name)},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		// A Gateway's own pods may be anywhere, and the agent lets in nobody but the creator.
		Ingress: []networkingv1.NetworkPolicyIngressRule{{Ports: ports(agentPort, corev1.ProtocolTCP)}},
		Egress:  egress,
	}
	return *spec.DeepCopy()
}

// setServiceSpec leaves alone what the server allocates.
func setServiceSpec(spec *corev1.ServiceSpec, name string) {
	spec.Type, spec.Selector, spec.ExternalIPs = corev1.ServiceTypeClusterIP, selector(name), nil
	spec.Ports = []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: agentPort, TargetPort: intstr.FromInt32(agentPort)}}
}

func (o *Options) gateway() gatewayv1.ParentReference {
	return gatewayv1.ParentReference{
		Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: new(gatewayv1.Kind("Gateway")),
		Namespace: new(gatewayv1.Namespace(o.GatewayNamespace)), Name: gatewayv1.ObjectName(o.GatewayName),
	}
}

func (o *Options) routeSpec(w terminal.Workload) gatewayv1.HTTPRouteSpec {
	spec := gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{o.gateway()}},
		Rules: []gatewayv1.HTTPRouteRule{{
			Matches: []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new(protocol.PathPrefix(w.SessionID))}}},
			Filters: []gatewayv1.HTTPRouteFilter{{
				Type:       gatewayv1.HTTPRouteFilterURLRewrite,
				URLRewrite: &gatewayv1.HTTPURLRewriteFilter{Path: &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: new("/")}},
			}},
			BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: gatewayv1.BackendRef{
				Weight: new(int32(1)),
				BackendObjectReference: gatewayv1.BackendObjectReference{
					Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind("Service")), Name: gatewayv1.ObjectName(w.Name), Port: new(gatewayv1.PortNumber(agentPort)),
				},
			}}},
		}},
	}
	for _, host := range o.Hostnames {
		spec.Hostnames = append(spec.Hostnames, gatewayv1.Hostname(host))
	}
	return spec
}

func (o *Options) podSpec(w terminal.Workload) (corev1.PodSpec, error) {
	settings, err := w.Settings.Encode()
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(agentPort)}},
			PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures,
		}
	}
	container := corev1.Container{
		Name:    "terminal",
		Image:   o.Image,
		Command: []string{protocol.AgentBinary},
		Args:    []string{"--listen=:8080", "--memory-dir=" + memoryDir},
		Env:     []corev1.EnvVar{{Name: "HOME", Value: homeDir}, {Name: protocol.SettingsVariable, Value: settings}},
		Ports:   []corev1.ContainerPort{{Name: "http", ContainerPort: agentPort}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse(memoryLimit)},
		},
		ReadinessProbe:           probe("/readyz", 1, 30),
		LivenessProbe:            probe("/healthz", 10, 6),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(10)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(userID)), RunAsGroup: new(int64(userID)), FSGroup: new(int64(userID)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	for _, volume := range []struct {
		name, path, size string
		medium           corev1.StorageMedium
	}{{"home", homeDir, "256Mi", ""}, {"tmp", "/tmp", "256Mi", ""}, {"credentials", memoryDir, "1Mi", corev1.StorageMediumMemory}} {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.name, MountPath: volume.path})
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume.name, VolumeSource: corev1.VolumeSource{
			EmptyDir: &corev1.EmptyDirVolumeSource{Medium: volume.medium, SizeLimit: new(resource.MustParse(volume.size))},
		}})
	}
	spec.Containers = []corev1.Container{container}
	if !w.Settings.Deadline.IsZero() {
		spec.ActiveDeadlineSeconds = new(int64((max(0, time.Until(w.Settings.Deadline)) + deadlineSlack).Seconds()))
	}
	for _, name := range o.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if o.HostAliasIP != nil {
		spec.HostAliases = []corev1.HostAlias{{IP: o.HostAliasIP.String(), Hostnames: o.HostAliasNames}}
	}
	return spec, err
}
