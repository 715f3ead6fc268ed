package otelworker_test

import (
	"context"
	"errors"
	"testing"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/otelworker"
	"github.com/weir/weir/worker/workertest"
)

func TestAttemptsJoinThePublishersTrace(t *testing.T) {
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	telemetry := otelworker.Config{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)),
		MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(metrics)),
		Propagator:     propagation.TraceContext{},
	}
	client, topic := workertest.Client(t), worker.Topic[int]{Name: "orders"}
	ctx, request := telemetry.TracerProvider.Tracer("test").Start(t.Context(), "request")
	if _, err := topic.Publish(ctx, client, 1, telemetry.Headers(ctx)...); err != nil {
		t.Fatal(err)
	}
	config := worker.Config{Group: "g", Middleware: []worker.Middleware{telemetry.Middleware()}}
	workertest.Drain(t, client, topic, config, func(_ context.Context, m *worker.Message[int]) error {
		switch m.Attempt {
		case 1:
			return errors.New("made to fail")
		case 2:
			panic("boom")
		}
		return nil
	})

	want := []codes.Code{codes.Error, codes.Error, codes.Unset}
	if len(spans.Ended()) != len(want) {
		t.Fatalf("%d spans", len(spans.Ended()))
	}
	for i, span := range spans.Ended() {
		if span.Name() != "process orders" || span.Parent().SpanID() != request.SpanContext().SpanID() || span.Status().Code != want[i] {
			t.Errorf("attempt %d: %q, parent %v, status %v", i+1, span.Name(), span.Parent().SpanID(), span.Status())
		}
	}
	var data metricdata.ResourceMetrics
	if err := metrics.Collect(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	if points := data.ScopeMetrics[0].Metrics[0].Data.(metricdata.Histogram[float64]).DataPoints; len(points) != 3 {
		t.Errorf("%d series, want one each for the error, the panic and the success", len(points))
	}
}
