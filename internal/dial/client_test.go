package dial_test

import (
	"slices"
	"testing"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/weirtest"
)

func TestAReadIsNotRecycled(t *testing.T) {
	client, err := dial.Open(weirtest.Start(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	clients := []valkey.Client{client}
	for _, node := range client.Nodes() {
		clients = append(clients, node)
	}
	for _, c := range clients {
		alone, together := c.B().Xlen().Key("s").Build(), c.B().Xlen().Key("s").Build()
		c.Do(t.Context(), alone)
		c.DoMulti(t.Context(), together)
		for _, cmd := range []valkey.Completed{alone, together} {
			if !slices.Equal(cmd.Commands(), []string{"XLEN", "s"}) {
				t.Errorf("the command is now %q", cmd.Commands())
			}
		}
	}
}
