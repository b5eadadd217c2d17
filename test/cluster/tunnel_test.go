//go:build cluster

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// startTunnel returns the URL of an HTTPS proxy that leads to the cluster's Services, and nowhere else.
// It forwards ports through the API server, so this machine needs neither the cluster's DNS nor a route to its pods.
func startTunnel() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stop := make(chan struct{})
		defer close(stop)
		backend, err := dialService(r.Context(), r.Host, stop)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer backend.Close()
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(backend, conn)
			_ = backend.Close()
		}()
		_, _ = io.Copy(conn, backend)
	}))
	DeferCleanup(server.Close)
	return server.URL
}

// dialService takes NAME.NAMESPACE.svc:PORT. Each of Souk's Services has its pods' port.
func dialService(ctx context.Context, address string, stop chan struct{}) (net.Conn, error) {
	host, port, _ := strings.Cut(address, ".svc:")
	name, namespace, _ := strings.Cut(host, ".")
	var slices discoveryv1.EndpointSliceList
	if err := cluster.List(ctx, &slices, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: name}); err != nil {
		return nil, err
	}
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, false) && endpoint.TargetRef != nil {
				return dialPod(ctx, namespace, endpoint.TargetRef.Name, port, stop)
			}
		}
	}
	return nil, errors.New("the Service has no pod that is ready")
}

func dialPod(ctx context.Context, namespace, pod, port string, stop chan struct{}) (net.Conn, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	url := kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{":" + port}, stop, make(chan struct{}), io.Discard, io.Discard)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case err := <-ended:
		return nil, err
	case <-forwarder.Ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", ports[0].Local))
}
