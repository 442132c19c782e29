package telemetry

import (
	"context"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
)

// A library's own spans would hold whole addresses and queries, so Assay's provider is not the global one.
var tracer = otel.Tracer("")

// StartTracing exports spans over OTLP/HTTP if OpenTelemetry's usual variables name an endpoint.
// It must come before any span. Stop sends what is left.
func StartTracing(ctx context.Context, service string, log *zap.Logger) (stop func(), err error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return func() {}, nil
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := resource.New(
		ctx, resource.WithAttributes(attribute.String("service.name", service)), resource.WithFromEnv(),
	)
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export a trace", zap.Error(err)) }))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(identity))
	tracer = provider.Tracer("github.com/assaybot/assay")
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = provider.Shutdown(ctx) // The error handler has logged it.
	}, nil
}

// StartSpan takes attributes as keys and values in turn. Waiting for other work does not count as an error.
func StartSpan(ctx context.Context, name string, attributes ...string) (_ context.Context, end func(error)) {
	ctx, span := tracer.Start(ctx, name)
	for i := 0; i+1 < len(attributes) && span.IsRecording(); i += 2 {
		span.SetAttributes(attribute.String(attributes[i], attributes[i+1]))
	}
	return ctx, func(err error) {
		if _, waiting := fault.AsWait(err); err != nil && !waiting && span.IsRecording() {
			span.SetStatus(codes.Error, secret.MaskError(err))
		}
		span.End()
	}
}

// TraceParent is the context's place in a trace, in the W3C's form. It is empty outside one.
func TraceParent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// WithTraceParent moves the context to such a place, or out of any trace.
func WithTraceParent(ctx context.Context, parent string) context.Context {
	outside := trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	return propagation.TraceContext{}.Extract(outside, propagation.MapCarrier{"traceparent": parent})
}
