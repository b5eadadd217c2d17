package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// stopGrace is how long running requests get to finish.
const stopGrace = 5 * time.Second

// AddHTTP has every replica serve a handler at the address of a flag, with TLS unless secure is nil. It listens at once, and so is ready as soon as the manager runs.
func AddHTTP(ctx context.Context, mgr manager.Manager, flag, address string, secure *tls.Config, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	return errors.Join(mgr.AddReadyzCheck("listening", healthz.Ping), mgr.Add(InEveryReplica(func(ctx context.Context) error { return Serve(ctx, server, listener) })))
}

// Serve runs a server until ctx ends, and then lets running requests finish.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Log.Info("Serving", "address", listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
