package service

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	"k8s.io/client-go/rest"
	k8stracing "k8s.io/component-base/tracing"
	tracingv1 "k8s.io/component-base/tracing/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type tracing struct {
	endpoint string
	ratio    float64
}

func (t *tracing) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.endpoint, "tracing-endpoint", "", "HOST:PORT of an OTLP collector (gRPC, no TLS). Empty sends no traces.")
	flags.Float64Var(&t.ratio, "tracing-ratio", 0.01, "Share of requests and reconciles to trace, from 0 to 1.")
}

// install sets the global tracer. flush sends what is left.
func (t *tracing) install(ctx context.Context, service string) (flush func(), err error) {
	if t.ratio < 0 || t.ratio > 1 {
		return nil, fmt.Errorf("--tracing-ratio: %v is not between 0 and 1", t.ratio)
	}
	if t.endpoint == "" {
		return func() {}, nil
	}
	provider, err := k8stracing.NewProvider(ctx,
		&tracingv1.TracingConfiguration{Endpoint: &t.endpoint, SamplingRatePerMillion: new(int32(t.ratio * 1e6))},
		nil, []resource.Option{resource.WithAttributes(attribute.String("service.name", service))})
	if err != nil {
		return nil, fmt.Errorf("--tracing-endpoint: %w", err)
	}
	otel.SetTracerProvider(provider)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			log.Log.Error(err, "Cannot send the last traces")
		}
	}, nil
}

// traceCalls traces a client's calls to kcp, if install has set a tracer.
func traceCalls(config *rest.Config) {
	if provider, ok := otel.GetTracerProvider().(k8stracing.TracerProvider); ok {
		config.Wrap(k8stracing.WrapperFor(provider))
	}
}
