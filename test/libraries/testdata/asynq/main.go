// This program drives asynq. It is a module of its own so that Weir does not depend on asynq.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/hibiken/asynq"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func handle(ctx context.Context, task *asynq.Task) error {
	retries, _ := asynq.GetRetryCount(ctx)
	if task.Type() == "broken" || task.Type() == "flaky" && retries == 0 {
		return errors.New("on purpose")
	}
	_, err := task.ResultWriter().Write(task.Payload())
	return err
}

func main() {
	broker := must(asynq.ParseRedisURI(os.Getenv("BROKER_URL")))
	client, inspector := asynq.NewClient(broker), asynq.NewInspector(broker)
	enqueue := func(kind string, options ...asynq.Option) (*asynq.TaskInfo, error) {
		return client.Enqueue(asynq.NewTask(kind, []byte("\x00"+kind)), append(options, asynq.Retention(time.Hour))...)
	}
	await := func(task *asynq.TaskInfo, state asynq.TaskState) {
		log.Printf("waiting until %s is %v", task.Type, state)
		for task.State != state {
			time.Sleep(10 * time.Millisecond)
			task = must(inspector.GetTaskInfo(task.Queue, task.ID))
		}
		if state == asynq.TaskStateCompleted && string(task.Result) != "\x00"+task.Type {
			log.Panicf("%s has the result %q", task.Type, task.Result)
		}
	}

	unique := must(enqueue("unique", asynq.Unique(time.Hour)))
	if _, err := enqueue("unique", asynq.Unique(time.Hour)); !errors.Is(err, asynq.ErrDuplicateTask) {
		log.Panicf("a duplicate gave %v", err)
	}
	flaky, broken := must(enqueue("flaky")), must(enqueue("broken", asynq.MaxRetry(0)))
	later := must(enqueue("later", asynq.ProcessIn(time.Second)))

	server := asynq.NewServer(broker, asynq.Config{})
	must(0, server.Start(asynq.HandlerFunc(handle)))
	defer server.Shutdown()
	await(unique, asynq.TaskStateCompleted)
	await(broken, asynq.TaskStateArchived)
	await(flaky, asynq.TaskStateRetry)
	must(inspector.RunAllRetryTasks(flaky.Queue)) // rather than wait out the default back-off
	await(flaky, asynq.TaskStateCompleted)
	await(later, asynq.TaskStateCompleted)

	queue := must(inspector.GetQueueInfo(later.Queue))
	if queue.Completed != 3 || queue.Archived != 1 || queue.Failed != 2 || queue.MemoryUsage <= 0 {
		log.Panicf("queue: %+v", queue)
	}
	if deleted := must(inspector.DeleteAllCompletedTasks(later.Queue)); deleted != 3 {
		log.Panicf("deleted %d completed tasks", deleted)
	}
}
