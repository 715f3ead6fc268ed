// Command importer stands for a program in another module. It embeds the
// broker and passes one message through it with the worker library.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/weir/weir"
	"github.com/weir/weir/worker"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	broker, err := weir.Open(weir.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer broker.Close()
	client, err := worker.Open(broker.URL())
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	greetings := worker.Topic[string]{Name: "greetings"}
	if _, err := greetings.Publish(ctx, client, "hello"); err != nil {
		return err
	}
	return greetings.Consume(ctx, client, worker.Config{Group: "readers"}, func(_ context.Context, m *worker.Message[string]) error {
		fmt.Println("received", m.Value)
		stop()
		return nil
	})
}
