package workertest_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/workertest"
)

func TestDrainAndPublished(t *testing.T) {
	client := workertest.Client(t)
	in, out := worker.Topic[string]{Name: "in"}, worker.Topic[int]{Name: "out", Partitions: 4}
	for _, text := range []string{"1", "two", "3"} {
		if _, err := in.Publish(t.Context(), client, text); err != nil {
			t.Fatal(err)
		}
	}
	parse := func(ctx context.Context, m *worker.Message[string]) error {
		n, err := strconv.Atoi(m.Value)
		if err != nil {
			return errors.New("not a number")
		}
		_, err = out.Publish(ctx, client, n)
		return err
	}
	dead := workertest.Drain(t, client, in, worker.Config{Group: "parser", MaxAttempts: 2}, parse)
	if len(dead) != 1 || dead[0].Reason != "not a number" || dead[0].Deliveries != 2 {
		t.Errorf("dead letters: %+v", dead)
	}
	got := workertest.Published(t, client, out)
	if slices.Sort(got); !slices.Equal(got, []int{1, 3}) {
		t.Errorf("published %v", got)
	}
}
