package weir_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir"
)

// A program runs the broker in its own process, and talks to it with any Redis client.
func Example() {
	dir, err := os.MkdirTemp("", "weir")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	broker, err := weir.Open(weir.Options{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer broker.Close()

	client, err := valkey.NewClient(valkey.MustParseURL(broker.URL()))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	// The entry is on disk by the time XADD returns.
	ctx := context.Background()
	add := client.B().Xadd().Key("orders").Id("*").FieldValue().FieldValue("item", "tea").Build()
	if err := client.Do(ctx, add).Error(); err != nil {
		log.Fatal(err)
	}
	entries, err := client.Do(ctx, client.B().Xrange().Key("orders").Start("-").End("+").Build()).AsXRange()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entries[0].FieldValues)
	// Output: map[item:tea]
}
