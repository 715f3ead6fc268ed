// Package otelworker traces and measures package worker with OpenTelemetry,
// using the names of its messaging conventions. Trace context travels in the
// entry's fields, such as "traceparent".
package otelworker

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/worker"
)

const scope = "github.com/weir/weir/worker/otelworker"

// Config names where telemetry goes. Each nil field means OpenTelemetry's global one.
type Config struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	Propagator     propagation.TextMapPropagator
}

func (c Config) propagator() propagation.TextMapPropagator {
	if c.Propagator != nil {
		return c.Propagator
	}
	return otel.GetTextMapPropagator()
}

// Headers returns publish options that carry the trace in ctx to the message's
// handlers. They work for direct, batched, delayed and outbox messages alike.
func (c Config) Headers(ctx context.Context) []worker.PublishOption {
	carrier := propagation.MapCarrier{}
	c.propagator().Inject(ctx, carrier)
	var options []worker.PublishOption
	for name, value := range carrier {
		options = append(options, worker.Header(name, value))
	}
	return options
}

// Middleware gives each attempt a span, as a child of the publisher's, and
// records it in the histogram messaging.process.duration.
func (c Config) Middleware() worker.Middleware {
	tracer := cmp.Or(c.TracerProvider, otel.GetTracerProvider()).Tracer(scope)
	duration, err := cmp.Or(c.MeterProvider, otel.GetMeterProvider()).Meter(scope).Float64Histogram(
		"messaging.process.duration", metric.WithUnit("s"), metric.WithDescription("Duration of one attempt at a message."),
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10))
	if err != nil {
		otel.Handle(err)
	}
	return func(ctx context.Context, d *worker.Delivery, next func(context.Context) error) (err error) {
		labels := []attribute.KeyValue{
			attribute.String("messaging.system", "weir"),
			attribute.String("messaging.operation.name", "process"),
			attribute.String("messaging.operation.type", "process"),
			attribute.String("messaging.destination.name", d.Topic),
			attribute.String("messaging.consumer.group.name", d.Group),
		}
		ctx, span := tracer.Start(c.propagator().Extract(ctx, carrier(d.Fields)), "process "+d.Topic,
			trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(labels...),
			trace.WithAttributes(attribute.String("messaging.message.id", d.ID), attribute.Int("messaging.weir.attempt", d.Attempt)))
		start, failure := time.Now(), "panic" // unless next returns
		defer func() {
			if failure != "" {
				kind := attribute.String("error.type", failure)
				labels = append(labels, kind)
				span.SetAttributes(kind)
				span.SetStatus(codes.Error, failure)
				span.RecordError(err)
			}
			duration.Record(ctx, time.Since(start).Seconds(), metric.WithAttributes(labels...))
			span.End()
		}()
		if err, failure = next(ctx), ""; err != nil {
			failure = "error"
		}
		return err
	}
}

// carrier lets a propagator read an entry.
type carrier worker.Fields

func (c carrier) Get(name string) string { return worker.Fields(c).Get(name) }

// Set is never called by Extract.
func (carrier) Set(string, string) {}

func (c carrier) Keys() []string {
	names := make([]string, len(c))
	for i, field := range c {
		names[i] = field.Name
	}
	return names
}
